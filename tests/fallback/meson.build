decode_test_sources += files(
  'cpu_backend_test.cpp',
)
