crypto = package_libraries[1]
package_writer = declare_dependency(
  link_with: static_library('package-writer', 'write_package.cpp', 'write_track.cpp',
    include_directories: includes, dependencies: [crypto, support], override_options: quick_to_compile),
  dependencies: [crypto, support])

package_test_sources = files('frames_test.cpp', 'playlist_test.cpp', 'sequences_test.cpp', 'track_file_test.cpp')
package_test_dependencies = [media_dependency, package_writer, library_dependency]
if get_option('gstreamer')
  package_test_sources += files('../gst/main.cpp', 'playing_test.cpp', 'source_test.cpp', 'states_test.cpp')
  package_test_dependencies += pipelines
endif
