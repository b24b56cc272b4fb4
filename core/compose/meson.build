core_sources += files(
  'composer.cpp',
  'tile_tasks.cpp',
  'view.cpp',
  'wave.cpp',
)
