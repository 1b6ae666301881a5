#!/bin/sh
# hip_abi.sh COMPILER...: checks Heddle's declarations of HIP against the real headers.
headers=${HIP_INCLUDE:-build-tools/hip-include}
if [ ! -e "$headers/hip/hip_runtime_api.h" ]; then
    echo "$headers holds no HIP headers; ./dev hip fetches them"
    exit 77
fi
exec "$@" -fsyntax-only -I. -Iinclude -isystem "$headers" tests/runtime/devices/hip_abi.c
