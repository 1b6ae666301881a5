subdir('fake_hip')
suites += {'devices': files('device_test.c', 'real_hip_test.c')}
threaded += 'devices'
test('hip-abi', find_program('hip_abi.sh'), args: cc.cmd_array(), suite: 'unit',
  workdir: meson.project_source_root())
test('cuda-abi', find_program('cuda_abi.sh'), args: cc.cmd_array(), suite: 'unit',
  workdir: meson.project_source_root())
foreach rocm : ['rocm6', 'rocm7']
  test('through-' + rocm, find_program('through_hip.sh'), suite: 'slow', depends: test_needs,
    args: [heddle_cli, differential, meson.current_build_dir() / 'fake_hip' / rocm], timeout: 300)
endforeach
