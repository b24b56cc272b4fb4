# nvcc is run directly: Meson's own CUDA support links the shared runtime, and cannot use NVIDIA's Python wheels.
nvcc = find_program(get_option('nvcc') != '' ? get_option('nvcc') : ['nvcc', '/usr/local/cuda/bin/nvcc'],
  required: get_option('cuda'))
have_cuda = nvcc.found()
if have_cuda
  host_compiler = run_command('../scripts/host-compiler', nvcc.full_path(), check: false)
  have_cuda = host_compiler.returncode() == 0
  if not have_cuda and get_option('cuda').enabled()
    error(host_compiler.stderr().strip())
  elif not have_cuda
    warning('The GPU kernels are not built:', host_compiler.stderr().strip())
  endif
endif
nvcc_version = have_cuda ? run_command(nvcc, '--version', check: true).stdout().split('release ')[1].split(',')[0] : ''
configure_file(output: 'cuda-version', command: ['echo', nvcc_version], capture: true)  # for the package's name
if not have_cuda
  subdir_done()
endif

fs = import('fs')
cuda_root = fs.parent(fs.parent(run_command('realpath', nvcc.full_path(), check: true).stdout().strip()))
# conda's toolkit has its headers only here. Another toolkit's must not be taken in their place.
arm = host_machine.cpu_family() == 'aarch64'
foreach target : arm ? ['aarch64-linux', 'sbsa-linux'] : [host_machine.cpu_family() + '-linux']
  if fs.is_dir(cuda_root / 'targets' / target)
    cuda_root = cuda_root / 'targets' / target
  endif
endforeach

# A driver cannot compile PTX from a later toolkit than its own, so every card that nvcc knows gets machine code.
# Code runs on later cards of its major version, as 8.6 does on 8.9, except on Jetson Orin (8.7) and Thor (11.0).
architectures = get_option('architectures')
if architectures.length() == 0
  architectures = ['75', '80', '86'] + (arm ? ['87'] : []) + ['90']
  if nvcc_version.version_compare('>= 12.8')
    architectures += ['100'] + (arm and nvcc_version.version_compare('>= 13.0') ? ['110'] : []) + ['120']
  endif
endif
# Drivers before 550 cannot read what --compress-mode makes.
nvcc_args = ['-ccbin', host_compiler.stdout().strip(), '-std=c++20', '-O3', '-lineinfo',
  '-Xcompiler=-fPIC,-fvisibility=hidden', '-Xfatbin=-compress-all']
# The newest PTX serves later cards, and the oldest serves any card in between that has no machine code.
oldest = architectures[0]
newest = architectures[0]
foreach architecture : architectures
  oldest = architecture.version_compare('<' + oldest) ? architecture : oldest
  newest = architecture.version_compare('>' + newest) ? architecture : newest
endforeach
foreach architecture : architectures
  nvcc_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
  if architecture in [oldest, newest]
    nvcc_args += '-gencode=arch=compute_@0@,code=compute_@0@'.format(architecture)
  endif
endforeach
if get_option('werror')
  nvcc_args += ['--Werror=all-warnings', '-Xptxas=--warn-on-spills']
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
