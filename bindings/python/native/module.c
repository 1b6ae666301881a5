/* heddle._native: what Python calls directly. Products go through PyTorch's dispatcher instead.
 * _native.pyi describes each function. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "contexts.h"
#include "operators.h"
#include "product.h"

static PyObject *raise_heddle_error(void) {
    return PyErr_Format(PyExc_RuntimeError, "heddle: %s", heddle_error_message());
}

/* A converter for PyArg_ParseTuple, from a device's index. */
static int parse_context(PyObject *object, void *context) {
    int device;
    if (!PyArg_Parse(object, "i", &device))
        return false;
    if (device < EMULATOR || device > INT8_MAX)
        PyErr_Format(PyExc_ValueError, "there is no device %d", device);
    else if (context_of(device, context) != HEDDLE_OK)
        raise_heddle_error();
    return !PyErr_Occurred();
}

static PyObject *load(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *path;
    int has_cuda, has_hip;
    if (!PyArg_ParseTuple(arguments, "O&pp", PyUnicode_FSConverter, &path, &has_cuda, &has_hip))
        return NULL;
    const char *complaint = torch_abi_load(PyBytes_AsString(path), has_cuda || has_hip);
    Py_DECREF(path);
    if (complaint)
        return PyErr_Format(PyExc_ImportError, "this PyTorch lacks what Heddle needs: %s",
                            complaint);
    contexts_set_gpu_kind(has_hip ? "hip" : "cuda");
    if (!operators_register())
        return PyErr_Format(PyExc_ImportError, "PyTorch refuses Heddle's operators");
    Py_RETURN_NONE;
}

static PyObject *count_emulator_blocks(PyObject *module, PyObject *arguments) {
    (void)module;
    int change;
    if (!PyArg_ParseTuple(arguments, "i", &change))
        return NULL;
    emulator_count_blocks(change);
    Py_RETURN_NONE;
}

static PyObject *statistics(PyObject *module, PyObject *arguments) {
    (void)module;
    HeddleContext *context;
    HeddleStatistics counts = HEDDLE_STATISTICS_INIT;
    if (!PyArg_ParseTuple(arguments, "O&", parse_context, &context))
        return NULL;
    if (heddle_statistics(context, &counts) != HEDDLE_OK)
        return raise_heddle_error();
    return Py_BuildValue("nnn", (Py_ssize_t)counts.kernels_compiled,
                         (Py_ssize_t)counts.kernels_read_from_disk,
                         (Py_ssize_t)counts.kernels_loaded);
}

static PyObject *refusal(PyObject *module, PyObject *arguments) {
    (void)module;
    HeddleContext *context;
    const char *dtype;
    if (!PyArg_ParseTuple(arguments, "O&s", parse_context, &context, &dtype))
        return NULL;
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = gemm.n = gemm.k = 64;
    gemm.type_a = gemm.type_d = dtype_named(dtype)->type;
    if (gemm.type_a == HEDDLE_TYPE_NONE)
        return PyUnicode_FromFormat("Heddle does not multiply %s", dtype);
    HeddleStatus status = heddle_select(context, &gemm, NULL, NULL);
    if (status != HEDDLE_OK && status != HEDDLE_UNSUPPORTED)
        return raise_heddle_error();
    return PyUnicode_FromString(status == HEDDLE_OK ? "" : heddle_error_message());
}

static void append_note(void *notes, const char *message) {
    PyObject *note = PyErr_Occurred() ? NULL : PyUnicode_DecodeFSDefault(message);
    if (note)
        (void)PyList_Append(notes, note);
    Py_XDECREF(note);
}

static PyObject *load_tuning(PyObject *module, PyObject *arguments) {
    (void)module;
    HeddleContext *context;
    PyObject *path, *notes;
    int is_logic;
    if (!PyArg_ParseTuple(arguments, "O&O&pO!", parse_context, &context, PyUnicode_FSConverter,
                          &path, &is_logic, &PyList_Type, &notes))
        return NULL;
    HeddleStatus status = (is_logic ? heddle_load_logic : heddle_load_overrides)(
        context, PyBytes_AsString(path), &(HeddleReporter){append_note, notes});
    Py_DECREF(path);
    if (PyErr_Occurred())
        return NULL;
    if (status != HEDDLE_OK)
        return raise_heddle_error();
    Py_RETURN_NONE;
}

/* A converter from a Matrix to a View without a tensor. Only an address's alignment matters. */
static int parse_matrix(PyObject *object, void *parsed) {
    View *view = parsed;
    long long sizes[2], strides[2];
    int misalignment;
    if (!PyArg_ParseTuple(object, "LLLLi", &sizes[0], &sizes[1], &strides[0], &strides[1],
                          &misalignment))
        return false;
    *view = (View){.data = (void *)(uintptr_t)misalignment,
                   .rank = 2,
                   .sizes = {sizes[0], sizes[1]},
                   .strides = {strides[0], strides[1]}};
    return true;
}

static bool parse_problem(PyObject *problem, HeddleGemm *gemm) {
    View left, right, bias = {.rank = 1}, result = {0};
    const char *dtype;
    int batch_invariant, has_bias, bias_misalignment, sums_left;
    if (!PyArg_ParseTuple(problem, "sO&O&ppip", &dtype, parse_matrix, &left, parse_matrix, &right,
                          &batch_invariant, &has_bias, &bias_misalignment, &sums_left))
        return false;
    left.dtype = right.dtype = bias.dtype = result.dtype = dtype_named(dtype);
    bias.data = (void *)(uintptr_t)bias_misalignment;
    *gemm = product_gemm(&(Product){&left, &right, .bias = has_bias ? &bias : NULL,
                                    .batch_invariant = batch_invariant, .result = &result,
                                    .bias_gradient = sums_left ? &bias : NULL,
                                    .bias_source = HEDDLE_BIAS_SOURCE_B});
    return true;
}

typedef struct {
    PyObject *function;
    PyThreadState *thread;
} Listener;

/* An exception, such as that of Ctrl-C, stops the warm-up. */
static bool tell_listener(void *user, size_t done, size_t total) {
    Listener *listener = user;
    PyEval_RestoreThread(listener->thread);
    PyObject *result =
        PyObject_CallFunction(listener->function, "nn", (Py_ssize_t)done, (Py_ssize_t)total);
    bool goes_on = result != NULL;
    Py_XDECREF(result);
    listener->thread = PyEval_SaveThread();
    return goes_on;
}

static PyObject *warm_up(PyObject *module, PyObject *arguments) {
    (void)module;
    HeddleContext *context;
    PyObject *problems;
    Listener listener;
    if (!PyArg_ParseTuple(arguments, "O&O!O", parse_context, &context, &PyList_Type, &problems,
                          &listener.function))
        return NULL;
    Py_ssize_t count = PyList_Size(problems), parsed = 0;
    HeddleGemm *gemms = PyMem_Calloc((size_t)count, sizeof *gemms);
    if (!gemms)
        return PyErr_NoMemory();
    while (parsed < count && parse_problem(PyList_GetItem(problems, parsed), &gemms[parsed]))
        parsed++;
    HeddleStatus status = HEDDLE_OK;
    if (parsed == count) {
        listener.thread = PyEval_SaveThread();
        status = heddle_warm_up_with_progress(context, gemms, (size_t)count,
                                              &(HeddleProgress){tell_listener, &listener});
        PyEval_RestoreThread(listener.thread);
    }
    PyMem_Free(gemms);
    if (PyErr_Occurred())
        return NULL;
    if (status != HEDDLE_OK)
        return raise_heddle_error();
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"load", load, METH_VARARGS},
    {"count_emulator_blocks", count_emulator_blocks, METH_VARARGS},
    {"statistics", statistics, METH_VARARGS},
    {"refusal", refusal, METH_VARARGS},
    {"load_tuning", load_tuning, METH_VARARGS},
    {"warm_up", warm_up, METH_VARARGS},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "heddle._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void); /* NOLINT(readability-identifier-naming) */

PyMODINIT_FUNC PyInit__native(void) {
    static const struct {
        const char *name;
        int value;
    } constants[] = {
        {"RELU", HEDDLE_RELU},
        {"GELU", HEDDLE_GELU},
        {"SILU", HEDDLE_SWISH},
        {"GATE_SILU", HEDDLE_GATE_SILU},
        {"GATE_GELU", HEDDLE_GATE_GELU},
        {"GATE_OSS", HEDDLE_GATE_OSS},
        {"GATES_FIRST", HEDDLE_GATES_FIRST},
        {"UPS_FIRST", HEDDLE_UPS_FIRST},
        {"GATES_INTERLEAVED", HEDDLE_GATES_INTERLEAVED},
        {"I4", HEDDLE_I4},
        {"F4", HEDDLE_F4},
        {"F8", HEDDLE_F8},
    };
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "VERSION", HEDDLE_VERSION))
        Py_CLEAR(module);
    for (size_t i = 0; module && i < sizeof constants / sizeof *constants; i++)
        if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value))
            Py_CLEAR(module);
    return module;
}
