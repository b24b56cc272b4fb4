gst = dependency('gstreamer-1.0', version: '>= 1.22', include_type: 'system')
gst_video = [gst, dependency('gstreamer-video-1.0', include_type: 'system')]
plugin_dependencies = [library_dependency, gst_video, threads, one_unwinder]
plugin_sources = files(
  'allocation_filter.cpp',
  'assembler.cpp',
  'cuda_frame_cache.cpp',
  'element.cpp',
  'finisher.cpp',
  'format_ranking.cpp',
  'frame_layout.cpp',
  'gap_watch.cpp',
  'gathered.cpp',
  'host_pool.cpp',
  'input.cpp',
  'input_hints.cpp',
  'negotiator.cpp',
  'output_buffers.cpp',
  'output_caps.cpp',
  'output_color.cpp',
  'output_queue.cpp',
  'parsed_caps.cpp',
  'parser.cpp',
  'pinned_allocator.cpp',
  'plugin.cpp',
  'pulled_still.cpp',
  'reverser.cpp',
  'rtp_fields.cpp',
  'session.cpp',
  'settings.cpp',
  'splitter.cpp',
  'stream_color.cpp',
  'typefind.cpp',
  'warnings.cpp',
  'wrapping.cpp',
)

plugin_dependencies += package_dependency
if have_packages
  subdir('package')
endif

if have_cuda
  gst_cuda = [dependency('gstreamer-cuda-1.0', include_type: 'system'), cuda_headers, dependency('dl')]
  plugin_dependencies += gst_cuda
  plugin_sources += files('cuda_memory.cpp')
else
  plugin_sources += files('no_cuda_memory.cpp')
endif

# GStreamer searches its own prefix, and the user's data folder. Under any other prefix it must be told.
plugin_dir = get_option('plugin_dir')
if plugin_dir == '' and get_option('prefix') in ['/usr', '/usr/local']
  plugin_dir = gst.get_variable('pluginsdir')
elif plugin_dir == '' and get_option('prefix').endswith('/.local')
  plugin_dir = 'share' / 'gstreamer-1.0' / 'plugins'
elif plugin_dir == ''
  plugin_dir = get_option('libdir') / 'gstreamer-1.0'
endif

plugin = shared_library('gstjp2cuda', plugin_sources,
  cpp_args: version_define,
  dependencies: plugin_dependencies,
  install: true,
  install_dir: plugin_dir,
  install_rpath: library_rpath)
