core_sources += files(
  'colorimetry.cpp',
  'enumerated.cpp',
  'interpretation.cpp',
  'manager.cpp',
  'profile.cpp',
  'sampling.cpp',
  'stage.cpp',
)
