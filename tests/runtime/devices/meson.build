subdir('fake_hip')
subdir('fake_cuda')
suites += {'devices': files('device_test.c', 'real_hip_test.c')}
threaded += 'devices'
interpreted += ['extremes', 'index-arithmetic', 'quantised', 'training']
test('hip-abi', find_program('hip_abi.sh'), args: cc.cmd_array(), suite: 'unit',
  workdir: meson.project_source_root())
test('cuda-abi', find_program('cuda_abi.sh'), args: cc.cmd_array(), suite: 'unit',
  workdir: meson.project_source_root())
foreach rocm : ['rocm6', 'rocm7']
  test('through-' + rocm, find_program('through_hip.sh'), suite: 'slow', depends: test_needs,
    args: [heddle_cli, differential, meson.current_build_dir() / 'fake_hip' / rocm], timeout: 300)
endforeach
test('differential-on-interpreted-ptx', differential, suite: 'slow', depends: fake_cuda,
  args: ['--device', 'cuda', '--count', '100', '--without', 'long,sparse'], env: fake_cuda_env,
  timeout: 600)
