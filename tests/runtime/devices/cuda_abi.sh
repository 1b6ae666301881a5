#!/bin/sh
# cuda_abi.sh COMPILER...: checks Heddle's declarations of the CUDA driver against the real header.
headers=${CUDA_HOME:-/usr/local/cuda}/include
if [ ! -e "$headers/cuda.h" ]; then
    echo "$headers holds no cuda.h; set CUDA_HOME to a CUDA toolkit"
    exit 77
fi
exec "$@" -fsyntax-only -I. -Iinclude -isystem "$headers" tests/runtime/devices/cuda_abi.c
