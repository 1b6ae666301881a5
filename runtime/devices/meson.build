sources += files('device.c', 'emulator.c', 'hip.c', 'hip_library.c', 'hip_modules.c')
