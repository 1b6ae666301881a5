sources += files('code_object.c', 'device.c', 'emulator.c', 'gpu.c', 'gpu_api.c', 'gpu_modules.c')
sources += files('cuda.c', 'cuda_kernels.c', 'cuda_library.c', 'hip.c', 'hip_library.c')
