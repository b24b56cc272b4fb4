runtime_test_sources += files(
  'host_test.cpp',
  'worker_pool_test.cpp',
)
