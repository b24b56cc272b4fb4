runtime_test_sources += files(
  'buffer_pool_test.cpp',
  'device_loans_test.cpp',
  'ledger_test.cpp',
)
