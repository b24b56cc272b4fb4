core_sources += files(
  'buffer_pool.cpp',
  'ledger.cpp',
  'loans.cpp',
  'retry_scope.cpp',
  'workspace.cpp',
)
