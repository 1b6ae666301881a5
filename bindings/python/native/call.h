/* One call of an operator: its device, the tensors that it owns, and its failure. The functions
 * that return a bool return false once they have noted why. */
#pragma once

#include "view.h"

enum { MAX_OWNED_TENSORS = 64 }; /* each argument, two for its copy, and a few more */

typedef struct {
    const char *name;
    const char *first_argument; /* which set the device */
    int32_t device_type, device_index;
    HeddleContext *context;
    void *stream;
    int owned_count;
    TorchTensor owned[MAX_OWNED_TENSORS];
    char failure[640];
} Call;

void call_begin(Call *call, const char *name);

/* Every tensor argument must be taken, even after a failure, or it leaks. */
void call_take(Call *call, const char *name, TorchValue argument, View *view);
/* Returns `view`, or NULL for None. */
View *call_take_optional(Call *call, const char *name, TorchValue argument, View *view);

static inline bool call_is_sound(const Call *call) {
    return !call->failure[0];
}

/* The first failure is the one that is raised. A macro, so that analysers see the result. */
#define call_fail(call, ...) (call_note_failure(call, __VA_ARGS__), false)
void call_note_failure(Call *call, const char *format, ...) __attribute__((format(printf, 2, 3)));

bool call_check(Call *call, HeddleStatus status);

/* Finds the context of the call's device, and PyTorch's current stream there. */
bool call_open_device(Call *call);

/* Gives a view, whose name, dtype and sizes are set, a new contiguous tensor. */
bool call_allocate(Call *call, View *view);
/* Makes it the view of a contiguous copy. */
bool call_copy(Call *call, View *view);
/* The same, unless it is contiguous or NULL. */
bool call_make_contiguous(Call *call, View *view);
/* Leaves `memory` alone if there are no bytes. */
bool call_allocate_workspace(Call *call, uint64_t bytes, void **memory);

/* On the open device, with the workspace that the kernel uses. */
bool call_launch(Call *call, const HeddleGemm *gemm, HeddleOperands operands);

/* Frees the call's tensors but for the results, which go on the stack; `second` may be NULL. After
 * a failure it frees all, and raises. */
void call_end(Call *call, const View *result, const View *second, TorchValue *stack);
