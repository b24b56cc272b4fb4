runtime_test_sources += files(
  'batch_test.cpp',
  'device_failure_test.cpp',
  'early_upload_test.cpp',
  'launcher_test.cpp',
  'loaded_files_test.cpp',
  'mutation_test.cpp',
  'runtime_test.cpp',
  'tile_groups_test.cpp',
)
