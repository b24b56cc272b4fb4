decode_test_sources += files(
  'boxes_test.cpp',
  'image_header_test.cpp',
)
