core_sources += files(
  'host.cpp',
  'process_mark.cpp',
  'worker_pool.cpp',
)
