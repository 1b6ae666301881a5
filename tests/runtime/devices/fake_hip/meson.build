fake_hip_sources = files('fake_hip.c', 'loader_rules.c', 'sample_calls.c')
fake_hip_options = {
  'dependencies': [heddle_dep, dependency('msgpack-c', 'msgpack'), dependency('threads')],
  'include_directories': includes,
  'gnu_symbol_visibility': 'hidden',
  'build_by_default': false,
}

# A folder for each soname, so that LD_LIBRARY_PATH can offer just one.
subdir('rocm6')
subdir('rocm7')

# Meson would put libraries that a test needs directly on its LD_LIBRARY_PATH, ahead of a real HIP.
test_needs += custom_target('fake-hip', input: [rocm6, rocm7], output: 'built',
  command: ['touch', '@OUTPUT@'])
test_libraries += declare_dependency(
  compile_args: '-DFAKE_HIP="@0@"'.format(meson.current_build_dir()))
