core_sources += files(
  'backend_choice.cpp',
  'c/array_choice.cpp',
  'c/boundary.cpp',
  'c/decoders.cpp',
  'c/images.cpp',
  'c/jobs.cpp',
  'c/sources.cpp',
  'c/strided_array.cpp',
  'decoder.cpp',
  'frame_plan.cpp',
  'stats.cpp',
)
