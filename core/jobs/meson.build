core_sources += files(
  'block_planner.cpp',
  'tile_planner.cpp',
  'warp_packer.cpp',
)
