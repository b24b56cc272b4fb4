core_sources += files(
  'buffer_pool.cpp',
  'claim.cpp',
  'device_loans.cpp',
  'ledger.cpp',
  'workspace.cpp',
)
