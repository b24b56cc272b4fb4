# The reader of DCP and IMF is linked into the plugin and the tool, so that libjp2cuda needs neither library.
package_libraries = [
  dependency('libxml-2.0', required: get_option('packages'), include_type: 'system'),
  dependency('libcrypto', required: get_option('packages'), include_type: 'system'),
]
have_packages = package_libraries[0].found() and package_libraries[1].found()
package_dependency = declare_dependency(compile_args: '-DJP2CUDA_PACKAGES=0')
if not have_packages
  subdir_done()
endif

package_sources = files(
  'composition.cpp',
  'conform.cpp',
  'descriptor.cpp',
  'edit_units.cpp',
  'element.cpp',
  'file.cpp',
  'folder.cpp',
  'header_metadata.cpp',
  'index_table.cpp',
  'keys.cpp',
  'klv.cpp',
  'partitions.cpp',
  'picture_color.cpp',
  'playlist.cpp',
  'track_file.cpp',
  'uuid.cpp',
  'xml.cpp',
)
package_dependency = declare_dependency(
  compile_args: '-DJP2CUDA_PACKAGES=1',
  include_directories: includes,
  dependencies: threads,
  link_with: static_library('jp2cuda-package', package_sources,
    include_directories: includes, dependencies: package_libraries, pic: true,
    override_options: ['optimization=1']))
