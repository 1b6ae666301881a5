/* --epilogue: an element-wise expression in postfix, such as x,row:f16,mul,0.5,add,tanh. */
#include "cli/request.h"
#include "support/parse.h"
#include "support/types.h"

#include <stdio.h>
#include <string.h>

const char *const step_names[] = {"add", "sub", "mul", "div",  "min",  "max",     "neg",
                                  "abs", "exp", "log", "sqrt", "tanh", "sigmoid", NULL};
const char *const input_shape_names[] = {"scalar", "row", "column", "matrix", NULL};

typedef struct {
    int steps[HEDDLE_MAX_EPILOGUE_STEPS];
    int depth;
} Stack;

/* SHAPE[:TYPE[:LD[:STRIDE]]], of which `rest` is what follows the shape. */
static HeddleStatus add_input(Request *request, HeddleInputShape shape, char *rest, int *step) {
    uint32_t input = request->epilogue.input_count;
    if (input == HEDDLE_MAX_EPILOGUE_INPUTS)
        return fail(HEDDLE_INVALID, "more than %d inputs", HEDDLE_MAX_EPILOGUE_INPUTS);
    HeddleType type = HEDDLE_F32;
    request->gemm.ld_input[input] = 0;
    request->gemm.stride_input[input] = HEDDLE_PACKED;
    if (rest)
        TRY(type_from_name(strsep(&rest, ":"), &type));
    if (rest)
        TRY(set_size(&request->gemm.ld_input[input], strsep(&rest, ":")));
    if (rest)
        TRY(set_size(&request->gemm.stride_input[input], rest));
    *step = heddle_epilogue_input(&request->epilogue, type, shape);
    return HEDDLE_OK;
}

static HeddleStatus add_operation(HeddleEpilogue *epilogue, const char *name, Stack *stack,
                                  int *step) {
    int choice = 0;
    if (parse_choice(name, step_names, &choice) != HEDDLE_OK)
        return fail(HEDDLE_INVALID, "'%s' is not x, a number, @STEP or an input; %s", name,
                    heddle_error_message());
    HeddleStepKind kind = HEDDLE_STEP_ADD + choice;
    stack->depth -= kind < HEDDLE_STEP_NEGATE ? 2 : 1;
    if (stack->depth < 0)
        return fail(HEDDLE_INVALID, "'%s' lacks an operand", name);
    const int *operands = stack->steps + stack->depth;
    *step = kind < HEDDLE_STEP_NEGATE
                ? heddle_epilogue_binary(epilogue, kind, operands[0], operands[1])
                : heddle_epilogue_unary(epilogue, kind, operands[0]);
    return HEDDLE_OK;
}

static HeddleStatus add_word_of(Request *request, char *rest, Stack *stack) {
    HeddleEpilogue *epilogue = &request->epilogue;
    const char *word = strsep(&rest, ":");
    int step = -1, shape = 0;
    double constant = 0;
    int64_t earlier = 0;
    if (parse_choice(word, input_shape_names, &shape) == HEDDLE_OK)
        TRY(add_input(request, shape, rest, &step));
    else if (rest)
        return fail(HEDDLE_INVALID, "'%s' is no input; %s", word, heddle_error_message());
    else if (strcmp(word, "x") == 0)
        step = heddle_epilogue_result(epilogue);
    else if (parse_number(word, &constant))
        step = heddle_epilogue_constant(epilogue, (float)constant);
    else if (word[0] != '@')
        TRY(add_operation(epilogue, word, stack, &step));
    else if (parse_integer(word + 1, &earlier) && earlier >= 0 && earlier < epilogue->step_count)
        step = (int)earlier;
    else
        return fail(HEDDLE_INVALID, "'%s' names no earlier step", word);
    if (step < 0 || stack->depth == HEDDLE_MAX_EPILOGUE_STEPS)
        return fail(HEDDLE_INVALID, "more than %d steps, or an input that is not f32, f16 or bf16",
                    HEDDLE_MAX_EPILOGUE_STEPS);
    stack->steps[stack->depth++] = step;
    return HEDDLE_OK;
}

HeddleStatus set_epilogue(void *field, const char *text) {
    Request *request = field;
    char copy[1024], *rest = copy;
    if (snprintf(copy, sizeof copy, "%s", text) >= (int)sizeof copy)
        return fail(HEDDLE_INVALID, "longer than %zu characters", sizeof copy - 1);
    request->epilogue = (HeddleEpilogue){0};
    Stack stack = {0};
    while (rest)
        TRY(add_word_of(request, strsep(&rest, ","), &stack));
    if (stack.depth != 1)
        return fail(HEDDLE_INVALID, "%d values are left over, where there should be one",
                    stack.depth);
    return HEDDLE_OK;
}
