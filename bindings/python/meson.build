python = import('python').find_installation(get_option('python'))
if wheel and not have_cuda
  warning('There is no CUDA compiler, or it is turned off, so jp2cuda will have only the cpu backend')
endif

# nanobind comes as source, in a Python package.
nanobind_root = run_command(python, '-c', 'import nanobind; print(nanobind.__path__[0])', check: true).stdout().strip()
nanobind_headers = declare_dependency(
  compile_args: ['-isystem' + nanobind_root / 'include', '-isystem' + nanobind_root / 'ext/robin_map/include'],
  dependencies: python.dependency(include_type: 'system'))
nanobind = declare_dependency(
  link_with: static_library('nanobind', nanobind_root / 'src/nb_combined.cpp',
    cpp_args: ['-fno-strict-aliasing', '-w'], dependencies: nanobind_headers, override_options: 'optimization=1'),
  dependencies: nanobind_headers)

native_sources = files('native/array.cpp', 'native/decoder.cpp', 'native/image.cpp', 'native/job.cpp',
  'native/module.cpp', 'native/mosaic.cpp', 'native/pixel_data.cpp', 'native/sizes.cpp', 'native/stack.cpp',
  'native/stack_filler.cpp')
native_exports = meson.current_source_dir() / 'native/exports.map'
subdir('jp2cuda')
