project('jp2cudadec', 'cpp',
  version: '0.1.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 0.63',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2', 'b_ndebug=if-release'])

cpp = meson.get_compiler('cpp')
# GCC 12 warns wrongly about the standard library's own strings and vectors.
add_project_arguments(
  cpp.get_supported_arguments('-Wno-missing-field-initializers', '-Wno-restrict', '-Wno-stringop-overflow'),
  '-fvisibility=hidden', '-fvisibility-inlines-hidden',
  language: 'cpp')

includes = include_directories('.', 'core/include')
threads = dependency('threads')
development = get_option('development')

subdir('kernels')
subdir('core')
if get_option('gstreamer')
  subdir('gst')
endif
if development
  subdir('tests')
endif
if development and get_option('gstreamer')
  subdir('docs/examples')
endif

summary({
  'CUDA kernels': have_cuda ? 'yes, for ' + ', '.join(architectures) : 'no: nvcc was not found',
  'GStreamer': get_option('gstreamer') ? gst.version() : 'no',
  'Tests and emulator': development,
})
