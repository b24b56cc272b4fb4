runtime_test_sources += files(
  'deep_samples_test.cpp',
  'layout_test.cpp',
  'output_format_test.cpp',
  'twin_tiles_test.cpp',
)
