decode_test_sources += files(
  'color_test.cpp',
)
runtime_test_sources += files(
  'color_spaces_test.cpp',
  'profile_test.cpp',
)
