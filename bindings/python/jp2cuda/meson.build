package_files = files(
  '__init__.py',
  '_arguments.py',
  '_batches.py',
  '_decoders.py',
  '_device_array.py',
  '_errors.py',
  '_image.py',
  '_items.py',
  '_jobs.py',
  '_lazy_array.py',
  '_memory.py',
  '_mosaic.py',
  '_native.pyi',
  '_output.py',
  '_pillow_plugin.py',
  '_positions.py',
  '_pydicom_plugin.py',
  '_read.py',
  '_readers.py',
  '_sources.py',
  '_stack.py',
  '_tasks.py',
  '_zarr_plugin.py',
  'py.typed',
)
dicom_files = files('_dicom/__init__.py', '_dicom/dataset.py', '_dicom/series.py', '_dicom/volume.py')
slide_files = files('_slide/__init__.py', '_slide/dicom.py', '_slide/pyramid.py', '_slide/tiff.py')
tiff_files = files('_tiff/__init__.py', '_tiff/colors.py', '_tiff/directories.py', '_tiff/level.py')

# A wheel has the library inside the module, where no other libjp2cuda can take its place.
python.extension_module('_native', native_sources,
  include_directories: includes,
  dependencies: [wheel ? core_dependency : library_dependency, nanobind, one_unwinder],
  link_args: '-Wl,--version-script=' + native_exports,
  subdir: 'jp2cuda',
  install: wheel)

if wheel
  python.install_sources(package_files, subdir: 'jp2cuda', pure: false)
  python.install_sources(dicom_files, subdir: 'jp2cuda/_dicom', pure: false)
  python.install_sources(slide_files, subdir: 'jp2cuda/_slide', pure: false)
  python.install_sources(tiff_files, subdir: 'jp2cuda/_tiff', pure: false)
else
  # With these beside the module, the build folder's bindings/python can go on PYTHONPATH.
  custom_target('python-package', input: [package_files, dicom_files, slide_files, tiff_files], output: '__init__.py',
    command: ['cp', '-r', meson.current_source_dir() + '/.', '@OUTDIR@'], build_by_default: true)
endif
