rocm6 = shared_library('amdhip64', fake_hip_sources, soversion: 6, c_args: '-DROCM_VERSION=6',
  kwargs: fake_hip_options)
