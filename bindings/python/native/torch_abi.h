/* The part of PyTorch's stable C ABI that the module uses. It is looked up in the loaded PyTorch,
 * so building needs none, and one binary serves every version and GPU vendor. */
#pragma once

#include "heddle/heddle.h"

typedef struct TorchTensorObject *TorchTensor;
typedef struct TorchLibraryObject *TorchLibrary;
typedef int32_t TorchError; /* 0: none */

/* An operator's argument or result. A kernel owns its tensors, and the box of an optional. */
typedef union TorchValue {
    TorchTensor tensor;
    union TorchValue *optional;
    int64_t integer;
    double real;
    int32_t dtype;
    bool flag;
} TorchValue;

/* Takes the arguments from the stack, and leaves the results at its start. */
typedef void TorchKernel(TorchValue *stack, uint64_t argument_count, uint64_t result_count);

/* X(result, name after aoti_torch_, parameters) */
#define TORCH_FUNCTIONS(X)                                                           \
    X(int32_t, device_type_cpu, (void))                                              \
    X(int32_t, device_type_cuda, (void))                                             \
    X(TorchError, get_data_ptr, (TorchTensor, void **))                              \
    X(TorchError, get_device_index, (TorchTensor, int32_t *))                        \
    X(TorchError, get_device_type, (TorchTensor, int32_t *))                         \
    X(TorchError, get_dim, (TorchTensor, int64_t *))                                 \
    X(TorchError, get_dtype, (TorchTensor, int32_t *))                               \
    X(TorchError, get_sizes, (TorchTensor, int64_t **))                              \
    X(TorchError, get_strides, (TorchTensor, int64_t **))                            \
    X(TorchError, empty_strided,                                                     \
      (int64_t rank, const int64_t *sizes, const int64_t *strides, int32_t dtype,    \
       int32_t device_type, int32_t device_index, TorchTensor *))                    \
    X(TorchError, _reinterpret_tensor,                                               \
      (TorchTensor, int64_t rank, const int64_t *sizes, const int64_t *strides,      \
       int64_t added_offset, TorchTensor *))                                         \
    X(TorchError, copy_, (TorchTensor to, TorchTensor from, int32_t non_blocking))   \
    X(TorchError, zero_, (TorchTensor))                                              \
    X(TorchError, delete_tensor_object, (TorchTensor))                               \
    X(TorchError, library_init_impl,                                                 \
      (const char *space, const char *dispatch_key, const char *file, uint32_t line, \
       TorchLibrary *))                                                              \
    X(TorchError, library_impl, (TorchLibrary, const char *name, TorchKernel *))     \
    /* Throws a C++ exception, which Python sees as a RuntimeError. */               \
    X(void, check,                                                                   \
      (bool holds, const char *function, const char *file, uint32_t line, const char *))

typedef struct {
#define DECLARE(result, name, parameters) result(*name) parameters;
    TORCH_FUNCTIONS(DECLARE)
#undef DECLARE
    TorchError (*get_current_cuda_stream)(int32_t device_index, void **stream); /* HIP's too */
    void (*delete_optional)(TorchValue *);
} TorchAbi;

extern TorchAbi torch;

/* `path` is a loaded library that links all of PyTorch's. Returns NULL, or the loader's complaint.
 */
const char *torch_abi_load(const char *path, bool has_gpus);

typedef struct {
    const char *name; /* after "torch." */
    HeddleType type;  /* or none */
    int32_t code;
} Dtype;

/* Each gives a dtype without a type if it knows no other. */
const Dtype *dtype_with_code(int32_t code);
const Dtype *dtype_named(const char *name);
