core_sources += files(
  'buffer_pool.cpp',
  'ledger.cpp',
  'loans.cpp',
  'plane_copies.cpp',
  'retry_scope.cpp',
  'workspace.cpp',
)
