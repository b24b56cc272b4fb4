runtime_test_sources += files(
  'byte_source_test.cpp',
  'failing_sources_test.cpp',
  'fetching_test.cpp',
  'ranges_test.cpp',
)
