#include "gemm/epilogue.h"

#include "support/status.h"

/* In step_count: a builder call went wrong, and the epilogue must not be used. */
enum { MISUSED = HEDDLE_MAX_EPILOGUE_STEPS + 1 };

static int operand_count(unsigned kind) {
    if (kind < HEDDLE_STEP_ADD)
        return 0;
    return kind < HEDDLE_STEP_NEGATE ? 2 : 1;
}

static bool is_input(unsigned type, unsigned shape) {
    return (type == HEDDLE_F32 || type == HEDDLE_F16 || type == HEDDLE_BF16) &&
           shape <= HEDDLE_INPUT_MATRIX;
}

static bool is_step(const HeddleEpilogue *epilogue, int step) {
    return epilogue && step >= 0 && (uint32_t)step < epilogue->step_count;
}

static int add_step(HeddleEpilogue *epilogue, bool valid, HeddleStepKind kind, int left,
                    int right) {
    if (!epilogue)
        return -1;
    if (!valid || kind > HEDDLE_STEP_SIGMOID || epilogue->step_count >= HEDDLE_MAX_EPILOGUE_STEPS) {
        epilogue->step_count = MISUSED;
        return -1;
    }
    epilogue->steps[epilogue->step_count].kind = (uint8_t)kind;
    epilogue->steps[epilogue->step_count].left = (uint8_t)left;
    epilogue->steps[epilogue->step_count].right = (uint8_t)right;
    return (int)epilogue->step_count++;
}

int heddle_epilogue_result(HeddleEpilogue *epilogue) {
    return add_step(epilogue, true, HEDDLE_STEP_RESULT, 0, 0);
}

int heddle_epilogue_input(HeddleEpilogue *epilogue, HeddleType type, HeddleInputShape shape) {
    if (!epilogue || epilogue->input_count >= HEDDLE_MAX_EPILOGUE_INPUTS || !is_input(type, shape))
        return add_step(epilogue, false, HEDDLE_STEP_INPUT, 0, 0);
    epilogue->inputs[epilogue->input_count].type = (uint8_t)type;
    epilogue->inputs[epilogue->input_count].shape = (uint8_t)shape;
    return add_step(epilogue, true, HEDDLE_STEP_INPUT, (int)epilogue->input_count++, 0);
}

int heddle_epilogue_constant(HeddleEpilogue *epilogue, float value) {
    int step = add_step(epilogue, true, HEDDLE_STEP_CONSTANT, 0, 0);
    if (step >= 0)
        epilogue->steps[step].constant = value;
    return step;
}

int heddle_epilogue_unary(HeddleEpilogue *epilogue, HeddleStepKind kind, int operand) {
    bool valid = operand_count(kind) == 1 && is_step(epilogue, operand);
    return add_step(epilogue, valid, kind, operand, 0);
}

int heddle_epilogue_binary(HeddleEpilogue *epilogue, HeddleStepKind kind, int left, int right) {
    bool valid = operand_count(kind) == 2 && is_step(epilogue, left) && is_step(epilogue, right);
    return add_step(epilogue, valid, kind, left, right);
}

static HeddleStatus copy_step(const HeddleEpilogue *epilogue, uint32_t i, HeddleEpilogue *clean) {
    unsigned kind = epilogue->steps[i].kind;
    if (kind > HEDDLE_STEP_SIGMOID)
        return fail(HEDDLE_INVALID, "epilogue step %u has the unknown kind %u", i, kind);
    int operands = operand_count(kind);
    uint8_t left = operands > 0 || kind == HEDDLE_STEP_INPUT ? epilogue->steps[i].left : 0;
    uint8_t right = operands > 1 ? epilogue->steps[i].right : 0;
    if (kind == HEDDLE_STEP_INPUT && left >= epilogue->input_count)
        return fail(HEDDLE_INVALID, "epilogue step %u reads input %u, but there are %u", i, left,
                    epilogue->input_count);
    if (operands > 0 && (left >= i || right >= i))
        return fail(HEDDLE_INVALID, "epilogue step %u uses step %u, which does not come before it",
                    i, left >= i ? left : right);
    clean->steps[i].kind = (uint8_t)kind;
    clean->steps[i].left = left;
    clean->steps[i].right = right;
    clean->steps[i].constant = kind == HEDDLE_STEP_CONSTANT ? epilogue->steps[i].constant : 0;
    return HEDDLE_OK;
}

HeddleStatus epilogue_copy(const HeddleEpilogue *epilogue, HeddleEpilogue *clean) {
    if (epilogue->step_count > HEDDLE_MAX_EPILOGUE_STEPS ||
        epilogue->input_count > HEDDLE_MAX_EPILOGUE_INPUTS)
        return fail(HEDDLE_INVALID,
                    "the epilogue has more than %d steps or %d inputs, or a call that built it "
                    "returned -1",
                    HEDDLE_MAX_EPILOGUE_STEPS, HEDDLE_MAX_EPILOGUE_INPUTS);
    for (uint32_t i = 0; i < epilogue->input_count; i++) {
        if (!is_input(epilogue->inputs[i].type, epilogue->inputs[i].shape))
            return fail(HEDDLE_INVALID,
                        "epilogue input %u must be f32, f16 or bf16 of a known shape", i);
        clean->inputs[i] = epilogue->inputs[i];
    }
    for (uint32_t i = 0; i < epilogue->step_count; i++)
        TRY(copy_step(epilogue, i, clean));
    clean->step_count = epilogue->step_count;
    clean->input_count = epilogue->input_count;
    return HEDDLE_OK;
}
