core_sources += files(
  'byte_source.cpp',
  'file_reader.cpp',
  'held_bytes.cpp',
  'reader_calls.cpp',
  'source_cache.cpp',
)
