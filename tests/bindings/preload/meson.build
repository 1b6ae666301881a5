# The clients and stand-ins take only number formats from Heddle, and export none of it.
number_formats = declare_dependency(link_with: core, include_directories: includes,
  link_args: '-Wl,--exclude-libs,libheddle-core.a', dependencies: system_libraries)
preload_options = {'dependencies': number_formats, 'build_by_default': false}

cublas_toolkit = dependency('cuda', modules: ['cudart', 'cublas', 'cublasLt'],
  include_type: 'system', version: '>=12.9', required: false)
nvidia_programs = []
if cublas_toolkit.found()
  nvidia_client = files('main.c', 'client.c', 'job.c', 'nvidia_client.c')
  nvidia_programs += executable('nvidia-client', nvidia_client,
    dependencies: [number_formats, cublas_toolkit], build_by_default: false)
  nvidia_programs += executable('nvidia-client-without-gpu', nvidia_client,
    link_with: shared_library('nvidia-stand-in', 'nvidia_stand_in.c', build_by_default: false),
    dependencies: [number_formats, cublas_toolkit], build_by_default: false)
  executable('bench-host-time', 'bench_host_time.c', dependencies: cublas_toolkit,
    include_directories: includes, build_by_default: false)
endif

if get_option('llvm')
  # Two copies, as two versions in one process. Only the first has a version that Heddle knows.
  amd_client = files('client.c', 'job.c', 'amd_client.c', 'amd_lt_calls.c')
  amd_programs = []
  foreach name, version : {'old': 1200, 'new': 100100}
    stand_in = shared_library('hipblaslt-' + name, 'amd_stand_in.c', 'amd_lt_calls.c', 'job.c',
      c_args: '-DVERSION=@0@'.format(version), kwargs: preload_options,
      override_options: 'b_lundef=false') # it uses the program's HIP
    amd_programs += [stand_in, shared_module('client-' + name, amd_client,
      link_with: [stand_in, rocm7], kwargs: preload_options)]
  endforeach
  amd_programs += executable('amd-client', 'main.c', amd_client, link_with: [stand_in, rocm7],
    kwargs: preload_options)
  amd_programs += executable('loader', 'loader.c', kwargs: preload_options)

  foreach name : ['amd', 'command', 'nvidia', 'nvidia_reading', 'samples']
    test('preload-' + name.replace('_', '-'), find_program(name + '_test.py'), suite: 'slow', timeout: 300,
      args: [heddle_cli, meson.current_build_dir()], env: test_env,
      depends: [preload, shared] + amd_programs + nvidia_programs + test_needs,
      workdir: meson.project_source_root())
  endforeach
endif

suites += {'slower': files('slower_test.c', '../../../bindings/preload/slower.c')}
