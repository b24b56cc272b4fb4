core_sources += files(
  'channel_boxes.cpp',
  'color_box.cpp',
  'container.cpp',
  'file_layout.cpp',
  'image_header_box.cpp',
  'jpm.cpp',
  'signatures.cpp',
)
