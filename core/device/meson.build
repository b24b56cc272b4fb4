core_sources += files(
  'emulator_loader.cpp',
  'exit_guard.cpp',
  'stream_watcher.cpp',
)

if have_cuda
  core_sources += [files('cuda_context.cpp', 'cuda_device.cpp', 'kernel_graph.cpp'), kernel_object]
  core_dependencies += cudart
  if cpp.has_header('nvtx3/nvToolsExt.h', dependencies: cuda_headers)
    core_args += '-DJP2CUDA_HAVE_NVTX'
  endif
else
  core_sources += files('no_cuda.cpp')
endif
