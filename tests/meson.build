sanitizers = get_option('b_sanitize')

# ThreadSanitizer has nothing to find in kernels that run one at a time, and would have to be told of every fiber.
emulated_kernels = static_library('emulated-kernels', 'emulator/grid.cpp', 'emulator/kernels.cpp',
  cpp_args: ['-fno-strict-aliasing', '-fno-math-errno']
    + (sanitizers.contains('address') ? ['-DJP2CUDA_ADDRESS_SANITIZER'] : [])
    + (sanitizers.contains('thread') ? ['-fno-sanitize=thread'] : []),
  include_directories: includes,
  dependencies: dependency('boost', modules: 'context', include_type: 'system'))
emulator = shared_module('jp2cuda-emulator', 'emulator/emulated_device.cpp',
  name_prefix: '', link_with: emulated_kernels, include_directories: includes, dependencies: threads)

gtest = dependency('gtest_main', include_type: 'system')
support_dependencies = [
  gtest,
  openjpeg,
  cpp.find_library('openjph'),
  dependency('liblzma'),
  dependency('libpng', include_type: 'system'),
]
support = declare_dependency(
  link_with: static_library('support',
    'support/backends.cpp',
    'support/data_files.cpp',
    'support/planes.cpp',
    'support/recipes.cpp',
    'support/with_openjpeg.cpp',
    'support/with_openjph.cpp',
    include_directories: includes,
    dependencies: support_dependencies),
  dependencies: support_dependencies)

unit_tests = executable('unit-tests',
  'conformance/corpus_test.cpp',
  'unit/random_streams_test.cpp',
  dependencies: [core_dependency, support])

if not get_option('gstreamer')
  subdir_done()
endif

pipelines = declare_dependency(
  link_with: static_library('pipelines', 'support/pipeline.cpp', include_directories: includes, dependencies: [gst_video, gtest]),
  dependencies: [library_dependency, support, gst_video])

if have_cuda
  executable('jp2cuda-bench', 'bench/card.cpp', 'bench/element.cpp', 'bench/main.cpp', 'bench/peer.cpp',
    dependencies: [pipelines, cudart])
endif
