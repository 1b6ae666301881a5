rocm7 = shared_library('amdhip64', fake_hip_sources, soversion: 7, c_args: '-DROCM_VERSION=7',
  kwargs: fake_hip_options)
