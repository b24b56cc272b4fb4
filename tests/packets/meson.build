runtime_test_sources += files(
  'packet_split_test.cpp',
  'zeroed_files_test.cpp',
)
