/* Where kernels run. Every call but device_close is thread-safe, and leaves the thread's current
 * GPU as it found it. A stream is the driver's own (hipStream_t, CUstream); NULL is its default
 * stream. The emulator ignores streams, finishes each launch before it returns, and works on host
 * memory. */
#pragma once

#include "graph/tensor_map.h"
#include "heddle/heddle.h"

typedef enum { DEVICE_EMULATOR, DEVICE_HIP, DEVICE_CUDA, DEVICE_KIND_COUNT } DeviceKind;

typedef struct Device Device;
typedef struct DeviceModule DeviceModule; /* one kernel of a loaded code object */

typedef struct {
    DeviceKind kind;
    int ordinal;
    char arch[32];  /* "gfx950", without feature suffixes */
    char name[256]; /* for people */
    int cu_count;
} DeviceFacts;

/* HEDDLE_NO_DEVICE when the driver or that ordinal is absent. */
HeddleStatus device_open(DeviceKind kind, int ordinal, Device **device);
/* Waits for pending launches. The caller has unloaded its modules and freed its memory. */
void device_close(Device *device);
const DeviceFacts *device_facts(const Device *device);
const char *device_kind_name(DeviceKind kind); /* "emu", "hip", "cuda" */

/* Where the compiler stops at text, replaces `object`, which is from malloc, by the driver's binary
 * for it. That loads much sooner, so it is what a cache should keep. */
HeddleStatus device_assemble(Device *device, void **object, size_t *size);

/* `object` need not outlive the call. */
HeddleStatus device_load(Device *device, const void *object, size_t size, const char *kernel_name,
                         DeviceModule **module);

/* What a launch of a kernel must have. Each is 0 where that is unknown, or left to the driver. */
typedef struct {
    size_t argument_bytes;
    uint32_t block_threads;
} KernelDemands;

/* Of a module that was loaded from this object. */
HeddleStatus device_kernel_demands(Device *device, DeviceModule *module, const void *object,
                                   size_t size, const char *kernel_name, KernelDemands *demands);
/* Says that the caller will start no more launches of the module, and never blocks on the GPU. The
 * device keeps the code until pending launches are over; if one went into a captured graph, until
 * device_close. */
void device_unload(Device *device, DeviceModule *module);

typedef struct {
    const void *start;
    size_t bytes;
} DeviceSpan;

typedef struct {
    uint32_t grid[3]; /* in workgroups */
    uint32_t block_threads;
    const void *arguments; /* the kernarg segment; copied during the call */
    size_t argument_bytes;
    void *stream;
    /* For the emulator alone: the host memory, from any source, that the kernel may touch. Spans
     * may overlap or be empty, and get sorted. With none, it may touch what device_allocate gave.
     */
    DeviceSpan *spans;
    size_t span_count;
    /* For CUDA alone. A kernel that waits for the stream's earlier work by itself may start early.
     */
    uint32_t dynamic_lds_bytes;
    bool may_start_early;
    const TensorMap *tensor_maps;
    size_t tensor_map_count;
} DeviceLaunch;

/* On a GPU, allocates nothing and synchronises nothing. On the emulator, a kernel with findings
 * gives HEDDLE_FINDING, and the first of them as the message. */
HeddleStatus device_launch(Device *device, DeviceModule *module, const DeviceLaunch *launch);

/* For the command line, the tuner and tests. The copies are synchronous. Zero bytes give NULL. The
 * emulator checks accesses against the exact bounds of these allocations. */
HeddleStatus device_allocate(Device *device, size_t bytes, void **memory);
void device_free(Device *device, void *memory);
HeddleStatus device_upload(Device *device, void *to_device, const void *from, size_t bytes);
HeddleStatus device_download(Device *device, void *to, const void *from_device, size_t bytes);
HeddleStatus device_synchronize(Device *device, void *stream);

/* The GPU's time, between two events, for what `enqueue` puts on the stream. The emulator has no
 * clock: HEDDLE_UNSUPPORTED. */
HeddleStatus device_time(Device *device, void *stream, HeddleStatus (*enqueue)(void *context),
                         void *context, double *ms);

typedef struct {
    const char *kind;
    uint64_t address; /* of the instruction, in the code object */
    const char *message;
    bool is_warning;
} DeviceFinding;

/* Hands over, and forgets, what the emulator has found since the last call; nothing on a GPU. The
 * strings last for the visit. */
void device_take_findings(Device *device, void (*visit)(void *context, const DeviceFinding *),
                          void *context);
