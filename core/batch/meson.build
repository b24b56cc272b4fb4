core_sources += files(
  'batch_plan.cpp',
  'batch_reader.cpp',
  'block_planner.cpp',
  'downloads.cpp',
  'launches.cpp',
  'table_writer.cpp',
  'task.cpp',
  'tile_planner.cpp',
  'uploads.cpp',
  'warp_packer.cpp',
)
