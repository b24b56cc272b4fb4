# nvcc is run directly: Meson's own CUDA support links the shared runtime, and cannot use NVIDIA's Python wheels.
nvcc = find_program(get_option('nvcc') != '' ? get_option('nvcc') : ['nvcc', '/usr/local/cuda/bin/nvcc'],
  required: get_option('cuda'))
have_cuda = nvcc.found()
if not have_cuda
  subdir_done()
endif

nvcc_version = run_command(nvcc, '--version', check: true).stdout().split('release ')[1].split(',')[0]
if nvcc_version.version_compare('< 12.0')
  error('CUDA 12 or later is needed, and this nvcc is ' + nvcc_version)
endif
fs = import('fs')
cuda_root = fs.parent(fs.parent(run_command('realpath', nvcc.full_path(), check: true).stdout().strip()))
# conda's toolkit has its headers only here. Another toolkit's must not be taken in their place.
cuda_target = cuda_root / 'targets' / host_machine.cpu_family() + '-linux'
if fs.is_dir(cuda_target)
  cuda_root = cuda_target
endif

# 8.6 also runs on 8.9, and the last one's PTX on every later card.
architectures = get_option('architectures')
if architectures.length() == 0
  architectures = ['75', '80', '86', '90'] + (nvcc_version.version_compare('>= 12.8') ? ['100', '120'] : [])
endif
nvcc_args = ['-std=c++20', '-O3', '-lineinfo', '-Xcompiler=-fPIC,-fvisibility=hidden', '-Xfatbin=-compress-all']
foreach architecture : architectures
  nvcc_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
endforeach
nvcc_args += '-gencode=arch=compute_@0@,code=compute_@0@'.format(architectures[-1])
if get_option('werror')
  nvcc_args += '--Werror=all-warnings'
endif
nvcc_command = [nvcc, nvcc_args, '-I' + meson.project_source_root(), '-c', '@INPUT@', '-o', '@OUTPUT@', '-MD', '-MF', '@DEPFILE@']

kernel_object = custom_target(input: 'launch.cu', output: 'launch.o', depfile: 'launch.d', command: nvcc_command)

# Distributions put the toolkit among the system's own files, where no path is needed.
cuda_headers = declare_dependency(
  compile_args: fs.is_samepath(cuda_root, '/usr') ? [] : ['-isystem', cuda_root / 'include'])
cudart = declare_dependency(dependencies: [
  cuda_headers,
  cpp.find_library('cudart_static', dirs: [cuda_root / 'lib64', cuda_root / 'lib']),
  cpp.find_library('rt'),
  dependency('dl'),
  threads,
])
