/* The fake HIP's functions, for a test program that is linked with it. */
#pragma once

#include "runtime/devices/hip_library.h"
#include "tests/runtime/devices/fake_hip/fake_hip.h"

#define DECLARE(result, name, parameters) HEDDLE_API result name parameters;
#define DECLARE_SHARED(ours, hip, cuda, parameters) DECLARE(GpuError, hip, parameters)
HIP_FUNCTIONS(DECLARE)
GPU_FUNCTIONS(DECLARE_SHARED)

HEDDLE_API extern FakeHip fake_hip;
