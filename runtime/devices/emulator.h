/* What only the emulator can do as a device. */
#pragma once

#include "emulator/launch.h"
#include "runtime/devices/device.h"

/* For the launches that follow; NULL ends it. None may be under way. Does nothing on a GPU. */
void device_watch(Device *device, const EmuWatcher *watcher);
