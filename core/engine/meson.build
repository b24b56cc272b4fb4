core_sources += files(
  'batch_cutter.cpp',
  'batch_report.cpp',
  'cpu_engine.cpp',
  'gpu_cost.cpp',
  'gpu_engine.cpp',
  'gpu_resampling.cpp',
  'loaded_files.cpp',
  'plan_pool.cpp',
  'tile_groups.cpp',
)
