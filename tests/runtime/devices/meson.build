subdir('fake_hip')
suites += {'devices': files('device_test.c', 'real_hip_test.c')}
threaded += 'devices'
test('hip-abi', find_program('hip_abi.sh'), args: cc.cmd_array(), suite: 'unit',
  workdir: meson.project_source_root())
test('cuda-abi', find_program('cuda_abi.sh'), args: cc.cmd_array(), suite: 'unit',
  workdir: meson.project_source_root())
