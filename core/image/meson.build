core_sources += files(
  'framer.cpp',
  'mosaic.cpp',
  'nitf.cpp',
  'open.cpp',
  'picture_list.cpp',
  'picture_walk.cpp',
  'source.cpp',
)
