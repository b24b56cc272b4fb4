sanitizers = get_option('b_sanitize')

# ThreadSanitizer has nothing to find in kernels that run one at a time, and would have to be told of every fiber.
emulated_kernels = static_library('emulated-kernels', 'emulator/grid.cpp', 'emulator/kernels.cpp',
  cpp_args: ['-fno-strict-aliasing', '-fno-math-errno']
    + (sanitizers.contains('address') ? ['-DJP2CUDA_ADDRESS_SANITIZER'] : [])
    + (sanitizers.contains('thread') ? ['-fno-sanitize=thread'] : []),
  include_directories: includes,
  dependencies: dependency('boost', modules: 'context', include_type: 'system'),
  override_options: ['optimization=' + (sanitizers == 'none' ? '3' : '1'), 'unity=off'])
emulator = shared_module('jp2cuda-emulator', 'emulator/emulated_device.cpp',
  name_prefix: '', link_with: emulated_kernels, include_directories: includes, dependencies: [threads, one_unwinder])

# To optimise a test takes longer than to run it.
quick_to_compile = ['optimization=0']

gtest = dependency('gtest_main', include_type: 'system')
support_dependencies = [
  gtest,
  openjpeg,
  lcms,
  cpp.find_library('openjph'),
  dependency('liblzma'),
  dependency('libpng', include_type: 'system'),
]
support = declare_dependency(
  link_with: static_library('support',
    'support/backends.cpp',
    'support/data_files.cpp',
    'support/edit.cpp',
    'support/little_cms.cpp',
    'support/odd_streams.cpp',
    'support/planes.cpp',
    'support/profiles.cpp',
    'support/recipes.cpp',
    'support/with_openjpeg.cpp',
    'support/with_openjph.cpp',
    include_directories: includes,
    dependencies: support_dependencies),
  dependencies: support_dependencies)

# These folders mirror the core's. Each adds to the tests of the library's insides, or to those of its API and the tool.
runtime_test_sources = []
decode_test_sources = []
foreach folder : ['api', 'base', 'boxes', 'cli', 'codestream', 'color', 'device', 'engine', 'fallback',
    'image', 'io', 'jobs', 'layout', 'memory', 'packets', 'schedule']
  subdir(folder)
endforeach

# These are also run under the sanitizers, so they are a program of their own.
executable('runtime-tests', runtime_test_sources,
  dependencies: [core_dependency, support],
  override_options: quick_to_compile)

subdir('conformance')
executable('decode-tests', conformance_test_sources, decode_test_sources,
  dependencies: [library_dependency, support],
  override_options: quick_to_compile)

subdir('kernels')
executable('kernel-tests', kernel_test_sources,
  link_with: emulated_kernels,
  dependencies: [core_dependency, support],
  override_options: quick_to_compile)
executable('kernel-times', 'kernels/kernel_times.cpp', dependencies: core_dependency, override_options: quick_to_compile)

if get_option('gstreamer')
  pipelines = declare_dependency(
    link_with: static_library('pipelines', 'support/pipeline.cpp', include_directories: includes, dependencies: [gst_video, gtest]),
    dependencies: [library_dependency, support, gst_video])
endif

if have_packages
  subdir('media')
  executable('package-tests', package_test_sources,
    dependencies: package_test_dependencies, override_options: quick_to_compile)

  executable('write-seeds', 'fuzz/write_seeds.cpp',
    dependencies: [core_dependency, media_dependency, package_writer], override_options: quick_to_compile)

  fuzzers = {
    'framer': ['fuzz/framer_fuzzer.cpp', []],
    'parser': ['fuzz/parser_fuzzer.cpp', []],
    'classic': ['fuzz/decode_fuzzer.cpp', []],
    'ht': ['fuzz/decode_fuzzer.cpp', ['-DJP2CUDA_FUZZ_HT']],
    'cpu-classic': ['fuzz/decode_fuzzer.cpp', ['-DJP2CUDA_FUZZ_CPU']],
    'cpu-ht': ['fuzz/decode_fuzzer.cpp', ['-DJP2CUDA_FUZZ_CPU', ['-DJP2CUDA_FUZZ_HT']]],
    'track': ['fuzz/track_fuzzer.cpp', []],
    'rtp': ['fuzz/rtp_fuzzer.cpp', []],
    'playlist': ['fuzz/playlist_fuzzer.cpp', []],
  }
  if have_containers
    fuzzers += {'container': [['fuzz/container_fuzzer.cpp'] + containers_sources, []]}
  endif
  # Any other build compiles them, so that they do not rot.
  foreach name, recipe : fuzzers
    if get_option('fuzzers')
      executable(name + '-fuzzer', recipe[0],
        cpp_args: recipe[1], dependencies: [core_dependency, media_dependency, libav], link_args: '-fsanitize=fuzzer')
    elif recipe[1] == []
      static_library(name + '-fuzzer', recipe[0], dependencies: [core_dependency, libav], override_options: quick_to_compile)
    endif
  endforeach
endif

if not get_option('gstreamer')
  subdir_done()
endif

shared_module('jp2cuda-jitter', 'support/jitter.cpp',
  name_prefix: '', dependencies: [dependency('dl'), dependency('glib-2.0', include_type: 'system')])

subdir('gst')
subdir('live')
if have_cuda
  element_test_sources += files('gpu/c_api_streams_test.cpp', 'gpu/captures_test.cpp', 'gpu/consumers_test.cpp',
    'gpu/feeds_test.cpp', 'gpu/pipelines_test.cpp', 'gpu/scale_test.cpp', 'gpu/streams_test.cpp')
endif
executable('element-tests', element_test_sources, dependencies: [pipelines, have_cuda ? cudart : []], override_options: quick_to_compile)

if have_cuda and have_packages
  subdir('bench')
  executable('jp2cuda-bench', bench_sources,
    dependencies: [pipelines, cudart, media_dependency, package_writer], override_options: ['optimization=1'])
endif
