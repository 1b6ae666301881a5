/* Kernels in which lanes, waves and workgroups exchange data. */
#include "tests/emulator/kernels/device.h"

#define ADD_DPP(value, control, rows) \
    ((value) + __builtin_amdgcn_update_dpp(0, value, control, rows, 15, 0))

/* Each lane gives its own number, so a result says where it came from. */
KERNEL shuffle(GLOBAL int *results) {
    int lane = (int)THREAD, sum = lane;
    sum = ADD_DPP(sum, 0x111, 15); /* row_shr:1, 2, 4 and 8, row_bcast:15 and 31 */
    sum = ADD_DPP(sum, 0x112, 15);
    sum = ADD_DPP(sum, 0x114, 15);
    sum = ADD_DPP(sum, 0x118, 15);
    sum = ADD_DPP(sum, 0x142, 10);
    sum = ADD_DPP(sum, 0x143, 12);
    VECTOR(uint32_t, 2) rows = __builtin_amdgcn_permlane16_swap(lane, 64 + lane, 0, 0);
    VECTOR(uint32_t, 2) halves = __builtin_amdgcn_permlane32_swap(lane, 64 + lane, 0, 0);
    const int all[] = {sum,
                       __builtin_amdgcn_readlane(sum, 63),
                       __builtin_amdgcn_mov_dpp(lane, 0x1B, 15, 15, 0),
                       __builtin_amdgcn_ds_bpermute(4 * (lane + 5), lane),
                       __builtin_amdgcn_ds_permute(4 * (lane + 5), lane),
                       __builtin_amdgcn_ds_swizzle(lane, 0x101F),
                       (int)__builtin_amdgcn_mbcnt_hi(-1U, __builtin_amdgcn_mbcnt_lo(-1U, 0)),
                       (int)rows.x,
                       (int)rows.y,
                       (int)halves.x,
                       (int)halves.y};
    for (unsigned i = 0; i < sizeof all / sizeof *all; i++)
        results[64 * i + lane] = all[i];
}

/* Each lane supplies 16 bytes, and gets 16 for each width. */
KERNEL transpose(const GLOBAL VECTOR(int, 4) * rows, GLOBAL VECTOR(int, 4) * columns) {
    SHARED VECTOR(int, 4) tile[64];
    tile[THREAD] = rows[THREAD];
    synchronize();
    LOCAL void *own = &tile[THREAD];
    columns[THREAD].xy =
        __builtin_bit_cast(VECTOR(int, 2), __builtin_amdgcn_ds_read_tr16_b64_v4i16(own));
    columns[64 + THREAD].xy = __builtin_amdgcn_ds_read_tr8_b64_v2i32(own);
    columns[128 + THREAD].xyz = __builtin_amdgcn_ds_read_tr6_b96_v3i32(own);
    columns[192 + THREAD].xy = __builtin_amdgcn_ds_read_tr4_b64_v2i32(own);
}

/* Sums 256 values a workgroup. The last to arrive adds up the others' sums, by LLVM's protocol.
 * `totals` receives the count of arrivals, that sum, and the largest value. */
KERNEL reduce(const GLOBAL int *values, GLOBAL int *partials, GLOBAL int *totals,
              uint32_t workgroups) {
    SHARED int sum;
    if (THREAD == 0)
        sum = 0;
    synchronize();
    int value = values[256 * WORKGROUP + THREAD];
    __scoped_atomic_fetch_add(&sum, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
    __scoped_atomic_fetch_max(&totals[2], value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    synchronize();
    if (THREAD != 0)
        return;
    partials[WORKGROUP] = sum;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
    __asm__ volatile("s_waitcnt vmcnt(0)"); /* LLVM 22 sometimes leaves it out */
    if (__scoped_atomic_fetch_add(&totals[0], 1, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE) !=
        (int)workgroups - 1)
        return;
    int total = 0;
    for (uint32_t workgroup = 0; workgroup < workgroups; workgroup++)
        total += ((const volatile GLOBAL int *)partials)[workgroup];
    totals[1] = total;
}

/* Each workgroup waits for the next one's value, and passes on one more. */
KERNEL relay(GLOBAL int *values, GLOBAL int *flags, uint32_t workgroups) {
    int value = 0;
    if (WORKGROUP + 1 < workgroups) {
        while (
            !__scoped_atomic_load_n(&flags[WORKGROUP + 1], __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE))
            __builtin_amdgcn_s_sleep(1);
        value = values[64 * (WORKGROUP + 1) + THREAD];
    }
    values[64 * WORKGROUP + THREAD] = value + (int)THREAD;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
    __asm__ volatile("s_waitcnt vmcnt(0)");
    __scoped_atomic_store_n(&flags[WORKGROUP], 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}
