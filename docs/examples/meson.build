app = [gst_video, dependency('gstreamer-app-1.0', include_type: 'system')]
executable('decode_file', 'decode_file.cpp', dependencies: library_dependency)
executable('pan', 'pan.cpp', dependencies: app)
if have_cuda
  sum_bytes = custom_target(input: 'sum_bytes.cu', output: 'sum_bytes.o', depfile: 'sum_bytes.d', command: nvcc_command)
  executable('appsink_kernel', 'appsink_kernel.cpp', sum_bytes, dependencies: [app, gst_cuda, cudart])
  executable('batch_of_tiles', 'batch_of_tiles.cpp', sum_bytes, dependencies: [library_dependency, cudart])
endif
