runtime_test_sources += files(
  'host_test.cpp',
  'io_threads_test.cpp',
  'worker_pool_test.cpp',
)
