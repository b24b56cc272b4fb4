core_sources += files(
  'framer.cpp',
  'open.cpp',
  'picture_list.cpp',
  'picture_walk.cpp',
  'source.cpp',
)
