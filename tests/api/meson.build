runtime_test_sources += files(
  'c_api_arrays_test.cpp',
  'c_api_jobs_test.cpp',
  'c_api_mosaics_test.cpp',
  'c_api_versions_test.cpp',
  'damage_test.cpp',
  'misuse_test.cpp',
)
decode_test_sources += files('frame_plan_test.cpp')
