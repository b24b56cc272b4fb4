# The release's examples, from the git history, against today's library. Only `check` asks for them.
# Through env, git is not looked for until then.
release = import('fs').read('commit').strip()
released = {}
foreach name : ['appsink_kernel.cpp', 'batch_of_tiles.cpp', 'decode_file.cpp', 'pan.cpp', 'sum_bytes.cu', 'sum_bytes.h']
  show = ['git', '-C', meson.project_source_root(), 'show', release + ':docs/examples/' + name]
  released += {name: custom_target(output: name, command: ['env', show], capture: true)}
endforeach

programs = {
  'names': ['names.cpp', library_dependency],
  'decode_file': [released['decode_file.cpp'], library_dependency],
  'pan': [released['pan.cpp'], app],
}
if have_cuda
  kernel = [released['sum_bytes.h'], custom_target(input: released['sum_bytes.cu'], depends: released['sum_bytes.h'],
    output: 'sum_bytes.o', depfile: 'sum_bytes.d', command: nvcc_command)]
  programs += {
    'appsink_kernel': [[released['appsink_kernel.cpp'], kernel], [app, gst_cuda, cudart]],
    'batch_of_tiles': [[released['batch_of_tiles.cpp'], kernel], [library_dependency, cudart]],
  }
endif
built = []
foreach name, recipe : programs
  built += executable(name, recipe[0],
    dependencies: recipe[1], build_by_default: false, override_options: ['optimization=0', 'unity=off', 'werror=false'])
endforeach
alias_target('release-examples', built)
