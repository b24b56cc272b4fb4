decode_test_sources += files(
  'framer_test.cpp',
  'pictures_test.cpp',
)
