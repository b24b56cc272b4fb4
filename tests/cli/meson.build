decode_test_sources += files(
  'tool_color_test.cpp',
  'tool_files_test.cpp',
  'tool_many_test.cpp',
  'tool_test.cpp',
)
