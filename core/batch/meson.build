core_sources += files(
  'batch_plan.cpp',
  'batch_reader.cpp',
  'downloads.cpp',
  'launches.cpp',
  'table_writer.cpp',
  'task.cpp',
  'uploads.cpp',
)
