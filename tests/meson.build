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

# GoogleTest's headers take longer to compile than most test files do, so several files share one reading of them.
few_units = ['unity=on']
quick_to_compile = few_units + ['optimization=1']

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
    'support/edit.cpp',
    'support/odd_streams.cpp',
    'support/planes.cpp',
    'support/recipes.cpp',
    'support/with_openjpeg.cpp',
    'support/with_openjph.cpp',
    include_directories: includes,
    dependencies: support_dependencies,
    override_options: few_units),
  dependencies: support_dependencies)

# These are also run under the sanitizers, so they are a program of their own.
executable('runtime-tests',
  'unit/buffer_pool_test.cpp',
  'unit/device_failure_test.cpp',
  'unit/frame_queue_test.cpp',
  'unit/mutation_test.cpp',
  'unit/runtime_test.cpp',
  'unit/worker_pool_test.cpp',
  dependencies: [core_dependency, support],
  override_options: quick_to_compile)

executable('decode-tests',
  'conformance/corpus_test.cpp',
  'unit/bad_input_test.cpp',
  'unit/boxes_test.cpp',
  'unit/framer_test.cpp',
  'unit/ht_blocks_test.cpp',
  'unit/random_streams_test.cpp',
  'unit/tile_parts_test.cpp',
  'unit/tool_test.cpp',
  dependencies: [library_dependency, support],
  override_options: quick_to_compile)

executable('write-seeds', 'fuzz/write_seeds.cpp', dependencies: [core_dependency, support], override_options: quick_to_compile)
fuzzers = {
  'framer': ['fuzz/framer_fuzzer.cpp', []],
  'parser': ['fuzz/parser_fuzzer.cpp', []],
  'classic': ['fuzz/decode_fuzzer.cpp', []],
  'ht': ['fuzz/decode_fuzzer.cpp', '-DJP2CUDA_FUZZ_HT'],
  'cpu-classic': ['fuzz/decode_fuzzer.cpp', '-DJP2CUDA_FUZZ_CPU'],
  'cpu-ht': ['fuzz/decode_fuzzer.cpp', ['-DJP2CUDA_FUZZ_CPU', '-DJP2CUDA_FUZZ_HT']],
}
foreach name, recipe : fuzzers
  if get_option('fuzzers')
    executable(name + '-fuzzer', recipe[0], cpp_args: recipe[1], dependencies: core_dependency, link_args: '-fsanitize=fuzzer')
  else
    static_library(name + '-fuzzer', recipe[0], cpp_args: recipe[1], dependencies: core_dependency, override_options: quick_to_compile)
  endif
endforeach

if not get_option('gstreamer')
  subdir_done()
endif

shared_module('jp2cuda-jitter', 'support/jitter.cpp',
  name_prefix: '', dependencies: [dependency('dl'), dependency('glib-2.0', include_type: 'system')])

pipelines = declare_dependency(
  link_with: static_library('pipelines', 'support/pipeline.cpp', include_directories: includes, dependencies: [gst_video, gtest]),
  dependencies: [library_dependency, support, gst_video])

element_test_sources = files(
  'element/bad_streams_test.cpp',
  'element/color_model.cpp',
  'element/element_test.cpp',
  'element/fields_and_stripes_test.cpp',
  'element/formats_test.cpp',
  'element/main.cpp',
  'element/manual_test.cpp',
  'element/playback_test.cpp',
  'element/seeking_test.cpp',
  'element/upstreams_test.cpp',
)
if have_cuda
  element_test_sources += files('gpu/pipelines_test.cpp', 'gpu/scale_test.cpp')
endif
executable('element-tests', element_test_sources, dependencies: [pipelines, have_cuda ? cudart : []], override_options: quick_to_compile)

if have_cuda
  executable('jp2cuda-bench',
    'bench/card.cpp', 'bench/element.cpp', 'bench/main.cpp', 'bench/measure.cpp', 'bench/openjpeg.cpp', 'bench/peer.cpp',
    dependencies: [pipelines, cudart])
endif
