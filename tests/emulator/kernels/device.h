/* What the test kernels share. They are freestanding C for amdgcn. */
#pragma once

#include <stdint.h>

#define KERNEL __attribute__((amdgpu_kernel, visibility("protected"))) void
#define GLOBAL __attribute__((address_space(1)))
#define LOCAL __attribute__((address_space(3)))
#define SHARED static __attribute__((loader_uninitialized, aligned(16))) LOCAL
#define VECTOR(Type, count) __typeof__(Type __attribute__((ext_vector_type(count))))

#define THREAD __builtin_amdgcn_workitem_id_x()
#define WORKGROUP __builtin_amdgcn_workgroup_id_x()

static inline void synchronize(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
