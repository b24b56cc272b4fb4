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
  'file.cpp',
  'mxf/descriptor.cpp',
  'mxf/edit_units.cpp',
  'mxf/element.cpp',
  'mxf/header_metadata.cpp',
  'mxf/index_table.cpp',
  'mxf/keys.cpp',
  'mxf/klv.cpp',
  'mxf/partitions.cpp',
  'mxf/picture_color.cpp',
  'mxf/track_file.cpp',
  'playlists/composition.cpp',
  'playlists/conform.cpp',
  'playlists/folder.cpp',
  'playlists/playlist.cpp',
  'playlists/xml.cpp',
  'uuid.cpp',
)
package_dependency = declare_dependency(
  compile_args: '-DJP2CUDA_PACKAGES=1',
  include_directories: includes,
  dependencies: threads,
  link_with: static_library('jp2cuda-package', package_sources,
    include_directories: includes, dependencies: package_libraries, pic: true,
    override_options: ['optimization=1']))
