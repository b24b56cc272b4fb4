openjpeg = dependency('libopenjp2', version: '>= 2.5', include_type: 'system')
core_dependencies = [openjpeg, threads, dependency('dl')]
version_define = '-DJP2CUDA_VERSION="@0@"'.format(meson.project_version())
core_args = [version_define, '-DJP2CUDA_DEVELOPMENT=' + development.to_string()]
core_sources = files(
  'codestream/appearance.cpp',
  'codestream/block_lengths.cpp',
  'codestream/codestream.cpp',
  'codestream/container.cpp',
  'codestream/framer.cpp',
  'codestream/image_size.cpp',
  'codestream/markers.cpp',
  'codestream/parameters.cpp',
  'codestream/progression.cpp',
  'codestream/source.cpp',
  'codestream/tile_blocks.cpp',
  'codestream/tile_geometry.cpp',
  'codestream/tile_reader.cpp',
  'decoder/decoder.cpp',
  'decoder/frame_queue.cpp',
  'decoder/scheduler.cpp',
  'decoder/stats.cpp',
  'fallback/cpu_engine.cpp',
  'fallback/openjpeg.cpp',
  'fallback/tidy_codestream.cpp',
  'plan/block_planner.cpp',
  'plan/conversion.cpp',
  'plan/formats.cpp',
  'plan/frame_plan.cpp',
  'plan/output_plan.cpp',
  'plan/slicer.cpp',
  'plan/squads.cpp',
  'plan/table_writer.cpp',
  'plan/tile_planner.cpp',
  'runtime/buffer_pool.cpp',
  'runtime/download.cpp',
  'runtime/emulator_loader.cpp',
  'runtime/gpu_engine.cpp',
  'runtime/gpu_frame.cpp',
  'runtime/host.cpp',
  'runtime/stream_watcher.cpp',
  'runtime/worker_pool.cpp',
  'runtime/workspaces.cpp',
)

if have_cuda
  core_sources += [files('runtime/cuda_context.cpp', 'runtime/cuda_device.cpp'), kernel_object]
  core_dependencies += cudart
  if cpp.has_header('nvtx3/nvToolsExt.h', dependencies: cuda_headers)
    core_args += '-DJP2CUDA_HAVE_NVTX'
  endif
else
  core_sources += files('runtime/no_cuda.cpp')
endif

# Tests reach the insides through this; everything else links the shared library.
core = static_library('jp2cuda-core', core_sources,
  cpp_args: core_args, include_directories: includes, dependencies: core_dependencies, pic: true)
core_dependency = declare_dependency(link_with: core, include_directories: includes, dependencies: core_dependencies)

library = shared_library('jp2cuda',
  link_whole: core,
  dependencies: core_dependencies,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  version: meson.project_version(),
  soversion: 0,
  install: true)
library_dependency = declare_dependency(link_with: library, include_directories: includes)
install_subdir('include/jp2cuda', install_dir: get_option('includedir'))
import('pkgconfig').generate(
  name: 'jp2cuda',
  description: 'JPEG 2000 and HTJ2K decoding on NVIDIA GPUs; the headers need C++20',
  libraries: ['-L${libdir}', '-ljp2cuda'])

# Programs installed under a prefix of the user's own must find the library without ldconfig.
library_rpath = get_option('prefix') == '/usr' ? '' : get_option('prefix') / get_option('libdir')

tool = executable('jp2cuda-decode',
  'cli/canvas.cpp', 'cli/files.cpp', 'cli/main.cpp', 'cli/options.cpp', 'cli/report.cpp',
  dependencies: [library_dependency, dependency('libpng', include_type: 'system')],
  install: true,
  install_rpath: library_rpath)
install_man('cli/jp2cuda-decode.1')
