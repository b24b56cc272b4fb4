core_sources += files(
  'backend_choice.cpp',
  'decoder.cpp',
  'stats.cpp',
)
