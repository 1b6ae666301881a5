#include "call.h"

#include "contexts.h"

#include <stdarg.h>
#include <stdio.h>

void call_begin(Call *call, const char *name) {
    call->name = name;
    call->first_argument = NULL;
    call->owned_count = 0;
    call->failure[0] = '\0';
}

void call_note_failure(Call *call, const char *format, ...) {
    if (!call_is_sound(call))
        return;
    int length = snprintf(call->failure, sizeof call->failure, "heddle.%s: ", call->name);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(call->failure + length, sizeof call->failure - length, format, arguments);
    va_end(arguments);
}

bool call_check(Call *call, HeddleStatus status) {
    return status == HEDDLE_OK || call_fail(call, "%s", heddle_error_message());
}

static TorchTensor own(Call *call, TorchTensor tensor) {
    return call->owned[call->owned_count++] = tensor;
}

typedef struct {
    char text[24];
} DeviceText;

static DeviceText device_text(int32_t type, int32_t index) {
    DeviceText device = {"cpu"};
    if (type != torch.device_type_cpu())
        (void)snprintf(device.text, sizeof device.text, "cuda:%d", index);
    return device;
}

static void settle_device(Call *call, const char *name, int32_t type, int32_t index) {
    if (type == torch.device_type_cpu())
        index = EMULATOR;
    else if (type != torch.device_type_cuda())
        call_note_failure(call, "%s is neither on a GPU nor on the CPU", name);
    if (!call->first_argument) {
        call->first_argument = name;
        call->device_type = type;
        call->device_index = index;
    } else if (index != call->device_index) {
        call_note_failure(call, "%s is on %s, but %s is on %s; all must be on the same device",
                          call->first_argument,
                          device_text(call->device_type, call->device_index).text, name,
                          device_text(type, index).text);
    }
}

void call_take(Call *call, const char *name, TorchValue argument, View *view) {
    TorchTensor tensor = own(call, argument.tensor);
    int64_t rank, *sizes, *strides;
    int32_t dtype, device_type, device_index;
    view->name = name;
    view->tensor = tensor;
    if (torch.get_dim(tensor, &rank) || torch.get_sizes(tensor, &sizes) ||
        torch.get_strides(tensor, &strides) || torch.get_dtype(tensor, &dtype) ||
        torch.get_device_type(tensor, &device_type) ||
        torch.get_device_index(tensor, &device_index) || torch.get_data_ptr(tensor, &view->data)) {
        call_note_failure(call, "%s must be a dense tensor", name);
        return;
    }
    if (rank > MAX_RANK) {
        call_note_failure(call, "%s has more than %d dimensions", name, MAX_RANK);
        return;
    }
    view->dtype = dtype_with_code(dtype);
    view->rank = (int)rank;
    for (int axis = 0; axis < view->rank; axis++) {
        view->sizes[axis] = sizes[axis];
        view->strides[axis] = strides[axis];
    }
    settle_device(call, name, device_type, device_index);
}

View *call_take_optional(Call *call, const char *name, TorchValue argument, View *view) {
    if (!argument.optional)
        return NULL;
    call_take(call, name, *argument.optional, view);
    torch.delete_optional(argument.optional);
    return view;
}

bool call_open_device(Call *call) {
    call->stream = NULL;
    if (call->device_index == EMULATOR && !emulator_is_on())
        return call_fail(call, "the tensors are on the CPU; move them to a GPU, or call it inside "
                               "`with heddle.emulator():`");
    if (call->device_index != EMULATOR &&
        torch.get_current_cuda_stream(call->device_index, &call->stream))
        return call_fail(call, "PyTorch gives no stream for cuda:%d", call->device_index);
    return call_check(call, context_of(call->device_index, &call->context));
}

bool call_allocate(Call *call, View *view) {
    view_pack(view);
    /* The ABI hides PyTorch's own exception. _operators.py knows this message by its words. */
    if (torch.empty_strided(view->rank, view->sizes, view->strides, view->dtype->code,
                            call->device_type, call->device_index, &view->tensor))
        return call_fail(call, "%s out of memory. It has no room for %s, %s of %s",
                         call->device_index == EMULATOR ? "CPU" : "CUDA", view->name,
                         view_shape(view).text, view->dtype->name);
    return !torch.get_data_ptr(own(call, view->tensor), &view->data) ||
           call_fail(call, "%s has no memory", view->name);
}

bool call_copy(Call *call, View *view) {
    TorchTensor source;
    if (!torch._reinterpret_tensor(view->tensor, view->rank, view->sizes, view->strides, 0,
                                   &source)) {
        own(call, source);
        if (call_allocate(call, view) && !torch.copy_(view->tensor, source, false))
            return true;
    }
    return call_fail(call, "PyTorch cannot make a contiguous copy of %s", view->name);
}

bool call_make_contiguous(Call *call, View *view) {
    return !view || view_is_contiguous(view) || call_copy(call, view);
}

bool call_allocate_workspace(Call *call, uint64_t bytes, void **memory) {
    if (!bytes)
        return true;
    View workspace = {"the workspace", .dtype = dtype_named("uint8"), .rank = 1,
                      .sizes = {(int64_t)bytes}};
    bool allocated = call_allocate(call, &workspace);
    *memory = workspace.data;
    return allocated;
}

bool call_launch(Call *call, const HeddleGemm *gemm, HeddleOperands operands) {
    HeddleKernel *kernel;
    bool launched =
        call_check(call, heddle_prepare(call->context, gemm, NULL, &kernel)) &&
        call_allocate_workspace(call, heddle_workspace_bytes(kernel), &operands.workspace) &&
        call_check(call, heddle_launch(kernel, &operands, call->stream));
    heddle_release(kernel);
    return launched;
}

/* PyTorch's allocator reuses a block only on the stream that it was allocated on, so the workspace
 * and the copies may be freed while their kernel is pending. */
void call_end(Call *call, const View *result, const View *second, TorchValue *stack) {
    TorchTensor kept = call_is_sound(call) ? result->tensor : NULL;
    TorchTensor also_kept = kept && second ? second->tensor : NULL;
    for (int i = 0; i < call->owned_count; i++)
        if (call->owned[i] != kept && call->owned[i] != also_kept)
            torch.delete_tensor_object(call->owned[i]);
    stack[0].tensor = kept;
    if (second)
        stack[1].tensor = also_kept;
    if (!kept)
        torch.check(false, call->name, __FILE__, __LINE__, call->failure);
}
