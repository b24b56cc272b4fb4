kernel_test_sources = files(
  'classic_test.cpp',
  'emulator_test.cpp',
  'ht_test.cpp',
  'pack_test.cpp',
  'plain_classic.cpp',
  'wavelet_test.cpp',
)
