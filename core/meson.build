openjpeg = dependency('libopenjp2', version: '>= 2.5', include_type: 'system')
lcms = dependency('lcms2', include_type: 'system')
core_dependencies = [openjpeg, lcms, threads, dependency('dl')]
version_define = '-DJP2CUDA_VERSION="@0@"'.format(meson.project_version())
core_args = [version_define, '-DJP2CUDA_DEVELOPMENT=' + development.to_string()]
core_sources = []
foreach folder : ['base', 'io', 'codestream', 'boxes', 'image', 'device', 'memory', 'color', 'layout', 'packets', 'jobs', 'batch',
    'fallback', 'engine', 'schedule', 'compose', 'api']
  subdir(folder)
endforeach

# For every shared object that has C++ in it. unwinder.cpp says why.
one_unwinder = declare_dependency(
  link_whole: static_library('one-unwinder', 'base/unwinder.cpp', pic: true, override_options: 'b_lto=false'),
  link_args: ['-Wl,--wrap=__gxx_personality_v0', '-Wl,--wrap=_Unwind_Resume'],
  dependencies: dependency('dl'))

# Tests reach the insides through this; everything else links the shared library.
core = static_library('jp2cuda-core', core_sources,
  cpp_args: core_args, include_directories: includes, dependencies: core_dependencies, pic: true)
core_dependency = declare_dependency(link_with: core, include_directories: includes, dependencies: core_dependencies)
if wheel
  subdir_done()
endif

soversion = 1
library = shared_library('jp2cuda',
  link_whole: core,
  dependencies: [core_dependencies, one_unwinder],
  # An idle I/O thread may outlive dlclose().
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map', '-Wl,-z,nodelete'],
  link_depends: 'exports.map',
  soversion: soversion,
  install: true)
library_dependency = declare_dependency(link_with: library, include_directories: includes)
install_subdir('include/jp2cuda', install_dir: get_option('includedir'))
import('pkgconfig').generate(
  name: 'jp2cuda',
  description: 'JPEG 2000 and HTJ2K decoding on NVIDIA GPUs; for C99 and C++20',
  libraries: ['-L${libdir}', '-ljp2cuda'])

cmake_folder = get_option('libdir') / 'cmake' / 'jp2cuda'
cmake_values = {
  'VERSION': meson.project_version(),
  'SOVERSION': soversion,
  'LIBDIR': get_option('prefix') / get_option('libdir'),
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
}
foreach name : ['jp2cudaConfig.cmake', 'jp2cudaConfigVersion.cmake']
  configure_file(input: 'cmake' / name + '.in', output: name, configuration: cmake_values, install_dir: cmake_folder)
endforeach

# Programs installed under a prefix of the user's own must find the library without ldconfig.
library_rpath = get_option('prefix') == '/usr' ? '' : get_option('prefix') / get_option('libdir')

subdir('media')
if have_containers
  shared_module(containers_module, containers_sources, 'media/stream_info.cpp',
    name_prefix: '',
    dependencies: [library_dependency, libav, one_unwinder],
    install: true,
    install_dir: get_option('libdir') / 'jp2cudadec',
    install_rpath: library_rpath)
endif
subdir('cli')
tool = executable('jp2cuda-decode', tool_sources,
  dependencies: [library_dependency, tool_dependencies],
  install: true,
  install_rpath: library_rpath)
