/* Puts a job to hipBLASLt, for the client and for the stand-in's rocBLAS. */
#pragma once

#include "tests/bindings/preload/amd_libraries.h"
#include "tests/bindings/preload/client.h"

int call_hipblaslt(Handle *handle, const Job *job, const Method *method);
