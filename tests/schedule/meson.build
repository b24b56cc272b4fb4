runtime_test_sources += files(
  'admission_test.cpp',
  'depth_control_test.cpp',
  'shared_engine_test.cpp',
)
