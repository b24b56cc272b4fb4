gdal = dependency('gdal', version: '>= 3.6', method: 'pkg-config', required: get_option('gdal'), include_type: 'system')
if gdal.found()
  shared_module('gdal_JP2CUDA', 'band.cpp', 'block_writer.cpp', 'compressed_file.cpp', 'dataset.cpp', 'driver.cpp',
    'raster.cpp', 'virtual_file.cpp',
    name_prefix: '',
    dependencies: [library_dependency, gdal, one_unwinder],
    install: true,
    install_dir: get_option('libdir') / 'gdalplugins',
    install_rpath: library_rpath)
endif
