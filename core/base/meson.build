core_sources += files(
  'host.cpp',
  'io_threads.cpp',
  'printable.cpp',
  'process_mark.cpp',
  'worker_pool.cpp',
)
