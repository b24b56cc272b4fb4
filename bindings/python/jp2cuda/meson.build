package_files = files(
  '__init__.py',
  '_arguments.py',
  '_batches.py',
  '_decoders.py',
  '_device_array.py',
  '_dicom.py',
  '_dicom_dataset.py',
  '_dicom_frames.py',
  '_errors.py',
  '_image.py',
  '_items.py',
  '_jobs.py',
  '_lazy_array.py',
  '_memory.py',
  '_native.pyi',
  '_pillow_plugin.py',
  '_positions.py',
  '_pydicom_plugin.py',
  '_read.py',
  '_readers.py',
  '_sources.py',
  '_stack.py',
  '_tasks.py',
  '_tiff.py',
  '_tiff_colors.py',
  '_tiff_level.py',
  '_tiff_windows.py',
  'py.typed',
)

# A wheel has the library inside the module, where no other libjp2cuda can take its place.
python.extension_module('_native', native_sources,
  include_directories: includes,
  dependencies: [wheel ? core_dependency : library_dependency, nanobind, one_unwinder],
  link_args: '-Wl,--version-script=' + native_exports,
  subdir: 'jp2cuda',
  install: wheel)

if wheel
  python.install_sources(package_files, subdir: 'jp2cuda', pure: false)
else
  # With these beside the module, the build folder's bindings/python can go on PYTHONPATH.
  custom_target('python-package', input: package_files, output: '__init__.py',
    command: ['cp', '@INPUT@', '@OUTDIR@'], build_by_default: true)
endif
