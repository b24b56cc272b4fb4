core_sources += files(
  'array_plan.cpp',
  'colorimetry.cpp',
  'enumerated.cpp',
  'interpretation.cpp',
  'manager.cpp',
  'picture_plan.cpp',
  'profile.cpp',
  'profile_writer.cpp',
  'sampling.cpp',
  'stage.cpp',
)
