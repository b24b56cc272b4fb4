project('jp2cudadec', 'cpp',
  version: '0.2.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 0.63',
  # Most files are small beside the standard headers, which a unity build reads once for many of them.
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2', 'b_ndebug=if-release', 'unity=on',
    'unity_size=12'])

cpp = meson.get_compiler('cpp')
# GCC 12 warns wrongly about the standard library's own strings and vectors, and in a unity build it mistakes the
# source files for headers.
add_project_arguments(
  cpp.get_supported_arguments('-Wno-missing-field-initializers', '-Wno-restrict', '-Wno-stringop-overflow',
    '-Wno-subobject-linkage'),
  '-fvisibility=hidden', '-fvisibility-inlines-hidden',
  language: 'cpp')
# A unity build names its sources through the build folder. With that out of __FILE__, builds share ccache's objects.
add_project_arguments('-fmacro-prefix-map=@0@=.'.format(meson.project_build_root()), language: 'cpp')

includes = include_directories('.', 'core/include')
threads = dependency('threads')
development = get_option('development')
wheel = get_option('wheel')

subdir('kernels')
subdir('core')
if get_option('gstreamer')
  subdir('gst')
endif
if wheel or get_option('python') != ''
  subdir('bindings/python')
endif
if not wheel
  subdir('bindings/gdal')
endif
if development
  subdir('tests')
endif
if development and get_option('gstreamer')
  subdir('docs/examples')
  subdir('tests/release')
endif

summary({
  'CUDA kernels': have_cuda ? 'CUDA @0@, for @1@'.format(nvcc_version, ', '.join(architectures)) : 'no',
  'GStreamer': get_option('gstreamer') ? gst.version() : 'no',
  'DCP and IMF': not wheel and have_packages,
  'Georeferencing in the tool': not wheel and have_geotiff,
  'GDAL driver': not wheel and gdal.found(),
  'Tests and emulator': development,
})
