core_sources += files('abandoned_calls.cpp', 'cpu_decoder.cpp', 'inspect_tiles.cpp', 'openjpeg.cpp',
                      'segmentation_symbols.cpp', 'shallow_tile.cpp', 'tidy_codestream.cpp', 'tile_cutter.cpp', )
