runtime_test_sources += files(
  'warp_packer_test.cpp',
)
