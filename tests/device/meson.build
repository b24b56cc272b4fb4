runtime_test_sources += files(
  'exit_guard_test.cpp',
  'poll_times_test.cpp',
)
