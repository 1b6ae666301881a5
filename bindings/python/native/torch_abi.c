#include "torch_abi.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

TorchAbi torch;

/* Those without a type are listed so that a refusal can name them. */
static Dtype dtypes[] = {
    {"bfloat16", HEDDLE_BF16},
    {"float16", HEDDLE_F16},
    {"float32", HEDDLE_F32},
    {"float64", HEDDLE_F64},
    {"float8_e4m3fn", HEDDLE_F8},
    {"float8_e5m2", HEDDLE_BF8},
    {"float8_e4m3fnuz", HEDDLE_F8_FNUZ},
    {"float8_e5m2fnuz", HEDDLE_BF8_FNUZ},
    {"bool"},
    {"uint8"},
    {"int8"},
    {"int16"},
    {"int32"},
    {"int64"},
    {"complex64"},
    {"complex128"},
    {"of an unsupported dtype"},
};

static Dtype *const other_dtype = &dtypes[sizeof dtypes / sizeof *dtypes - 1];

const Dtype *dtype_with_code(int32_t code) {
    const Dtype *dtype = dtypes;
    while (dtype != other_dtype && dtype->code != code)
        dtype++;
    return dtype;
}

const Dtype *dtype_named(const char *name) {
    const Dtype *dtype = dtypes;
    while (dtype != other_dtype && strcmp(dtype->name, name) != 0)
        dtype++;
    return dtype;
}

static bool find(void *library, const char *name, void *function) {
    void *found = dlsym(library, name);
    memcpy(function, (const void *)&found, sizeof found);
    return found != NULL;
}

const char *torch_abi_load(const char *path, bool has_gpus) {
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    bool found = library != NULL;
#define FIND(result, name, parameters) \
    found = found && find(library, "aoti_torch_" #name, (void *)&torch.name);
    TORCH_FUNCTIONS(FIND)
    if (has_gpus) {
        FIND(, get_current_cuda_stream, )
    }
    /* The ABI has an optional's box freed with C++'s operator delete. */
    found = found && find(library, "_ZdlPv", (void *)&torch.delete_optional);
    for (Dtype *dtype = dtypes; found && dtype != other_dtype; dtype++) {
        char name[64];
        int32_t (*code)(void);
        (void)snprintf(name, sizeof name, "aoti_torch_dtype_%s", dtype->name);
        found = find(library, name, (void *)&code);
        dtype->code = found ? code() : 0;
    }
    return found ? NULL : dlerror();
}
