#include "tests/runtime/builder/program.h"

#include "support/integers.h"
#include "tests/graph/round_trip.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Program program_start(TestDevice *device, HeddleBuilderOptions options) {
    Program program = {.device = device};
    options.struct_size = sizeof options;
    options.name = "program";
    if (device)
        options.arch = heddle_context_arch(device->context);
    cr_assert_eq(heddle_builder_create(&options, &program.builder), HEDDLE_OK);
    return program;
}

static const char *add_argument(Program *program, const void *value, size_t bytes) {
    static char name[16];
    size_t offset = (size_t)round_up((int64_t)program->argument_bytes, (int64_t)bytes);
    memcpy(program->arguments + offset, value, bytes);
    program->argument_bytes = offset + bytes;
    (void)snprintf(name, sizeof name, "at%zu", offset);
    return name;
}

HeddleExpr program_pointer(Program *program, HeddleType type, int64_t count, const double *values,
                           int alignment, void **memory) {
    void *pointer = program->device ? upload(program->device, type, count, values, 1) : NULL;
    if (memory)
        *memory = pointer;
    return heddle_build_pointer_argument(
        program->builder, add_argument(program, (const void *)&pointer, sizeof pointer), alignment);
}

HeddleExpr program_argument(Program *program, int32_t value, int32_t min, int32_t max,
                            int32_t multiple) {
    return heddle_build_integer_argument(
        program->builder, add_argument(program, &value, sizeof value), min, max, multiple);
}

HeddleExpr integer(const Program *program, int32_t value) {
    return heddle_build_integer(program->builder, value);
}

HeddleExpr apply(const Program *program, HeddleExpr left, char sign, HeddleExpr right) {
    static const HeddleStepKind kinds[] = {
        ['+'] = HEDDLE_STEP_ADD,    ['-'] = HEDDLE_STEP_SUBTRACT, ['*'] = HEDDLE_STEP_MULTIPLY,
        ['/'] = HEDDLE_STEP_DIVIDE, ['v'] = HEDDLE_STEP_MIN,      ['^'] = HEDDLE_STEP_MAX};
    if (sign == '<')
        return heddle_build_less(program->builder, left, right);
    return heddle_build_binary(program->builder, kinds[(int)sign], left, right);
}

static void launch(const Program *program, const HeddleCode *code, const uint32_t grid[2],
                   const char *label) {
    HeddleContext *context = program->device->context;
    HeddleModule *module;
    HeddleStatus status = heddle_module_load(context, code->object, code->size, "program", &module);
    if (status == HEDDLE_OK)
        status =
            heddle_module_launch(module, (uint32_t[]){grid[0], grid[1], 1}, code->block_threads,
                                 program->arguments, code->argument_bytes, NULL);
    if (status == HEDDLE_OK)
        status = heddle_synchronize(context, NULL);
    cr_assert_eq(status, HEDDLE_OK, "%s on %s: %s", label, program->device->name,
                 heddle_error_message());
    heddle_module_release(module);
}

bool program_run(Program *program, const uint32_t grid[2], const char *label, char **assembly) {
    HeddleGraph *graph;
    HeddleCode code;
    cr_assert_eq(heddle_builder_finish(program->builder, &graph), HEDDLE_OK, "%s: %s", label,
                 heddle_error_message());
    HeddleStatus status = heddle_graph_compile(graph, &code);
    const char *message = heddle_error_message();
    cr_assert(status == HEDDLE_OK ||
                  (status == HEDDLE_UNSUPPORTED &&
                   (strstr(message, " registers ") || strstr(message, "bytes of LDS"))),
              "%s: %s", label, message);
    static int runs; /* of this test, which is a process of its own */
    if (status == HEDDLE_OK && runs++ % 8 == 0)
        expect_round_trips(graph, label);
    if (status == HEDDLE_OK && assembly)
        cr_assert_eq(heddle_graph_assembly(graph, assembly), HEDDLE_OK);
    if (status == HEDDLE_OK && program->device)
        launch(program, &code, grid, label);
    free(code.object);
    heddle_graph_destroy(graph);
    return status == HEDDLE_OK;
}
