#include "cli/check/expected.h"

#include "cli/check/quantised.h"
#include "gemm/experts.h"
#include "support/integers.h"
#include "support/numbers.h"

#include <float.h>
#include <math.h>

double reference_element(const Reference *reference, GemmOperand operand, int64_t row,
                         int64_t column) {
    const Storage *storage = &reference->storage[operand];
    return element_get(storage->type, gemm_operand_get(reference->operands, operand),
                       storage_index(storage, row, column, reference->batch));
}

double element_at(const Reference *reference, GemmOperand operand, Place place) {
    const Storage *storage = &reference->storage[operand];
    int64_t along[] = {shape_varies_along(storage->shape, 0) ? place.row : 0,
                       shape_varies_along(storage->shape, 1) ? place.column : 0};
    return reference_element(reference, operand, along[storage->inner], along[!storage->inner]);
}

static Range element(const Reference *reference, GemmOperand operand, Place place) {
    return range_of(element_at(reference, operand, place));
}

const Precision *reference_precision(const Reference *reference) {
    return reference->problem->gemm.compute_type == HEDDLE_F64 ? &in_f64 : &in_f32;
}

static double alpha_of(const Reference *reference) {
    const HeddleGemm *gemm = &reference->problem->gemm;
    return gemm->device_alpha ? element_at(reference, GEMM_ALPHA, (Place){0}) : gemm->alpha;
}

static double beta_of(const Reference *reference) {
    const HeddleGemm *gemm = &reference->problem->gemm;
    return gemm->device_beta ? element_at(reference, GEMM_BETA, (Place){0}) : gemm->beta;
}

/* Times each of the problem's scales that has this role. */
static Range scaled(const Reference *reference, Range x, OperandRole role, Place place,
                    const Precision *precision) {
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        if (reference->storage[operand].role == role)
            x = range_multiply(x, element(reference, operand, place), precision);
    return x;
}

/* Alpha or beta, as the kernel gets it. */
static Range coefficient(double value, const Precision *precision) {
    return range_of(precision == &in_f32 ? (float)value : value);
}

/* A term leaves the type's range only if its true value does; and even then it need not, if the
 * kernel fuses it with the sum that follows. */
static Range as_term(Range term, const Precision *precision) {
    Real magnitude = MAX(fabsl(term.low), fabsl(term.high));
    if (term.low == term.high && magnitude >= precision->least_normal &&
        magnitude <= precision->largest)
        return term;
    return range_union(term, range_rounded(term, precision));
}

static Range product_part(const Reference *reference, Range sum, Place place) {
    const Precision *precision = reference_precision(reference), *wide = unbounded(precision);
    double alpha = alpha_of(reference);
    if (alpha == 0)
        return range_of(0);
    Range x = reference->problem->gemm.compute_type == HEDDLE_I32 ? range_rounded(sum, wide) : sum;
    if (alpha != 1)
        x = range_multiply(x, coefficient(alpha, precision), wide);
    return as_term(scaled(reference, x, ROLE_SUM_SCALE, place, wide), precision);
}

static Range c_part(const Reference *reference, Place place) {
    const Precision *precision = reference_precision(reference), *wide = unbounded(precision);
    if (beta_of(reference) == 0)
        return range_of(0);
    Range c = range_rounded(element(reference, GEMM_C, place), precision);
    c = range_multiply(c, coefficient(beta_of(reference), precision), wide);
    return as_term(scaled(reference, c, ROLE_ADDEND_SCALE, place, wide), precision);
}

static Range combine(const Reference *reference, Range sum, Place place, Omission omission) {
    const HeddleGemm *gemm = &reference->problem->gemm;
    const Precision *precision = reference_precision(reference);
    Range terms[GEMM_OPERAND_COUNT] = {range_of(0)};
    int count = 0;
    if (gemm->k)
        terms[count++] = product_part(reference, sum, place);
    if (gemm->beta != 0 && omission != OMIT_C)
        terms[count++] = c_part(reference, place);
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        if (reference->storage[operand].role == ROLE_BIAS && omission != OMIT_BIAS)
            terms[count++] = range_rounded(element(reference, operand, place), precision);
    Range x = terms[0];
    for (int i = 1; i < count; i++)
        x = range_add(x, terms[i], precision);
    return count < 2 && MAX(fabsl(x.low), fabsl(x.high)) > precision->largest
               ? range_rounded(x, precision)
               : x;
}

/* The sigmoid inside an activation. It goes through a power of two, whose argument is rounded, and
 * it may flush to zero where it would be a denormal. */
static Range gate(Range x, const Precision *precision) {
    Range open = range_sigmoid(range_blurred(x, unbounded(precision)), unbounded(precision));
    if (open.low >= 0 && open.low < 4 * precision->least_normal) {
        open.low = 0;
        open.high += MIN(open.high, 4 * precision->tiniest);
    }
    return open;
}

/* x/2 (1 + tanh y) is x sigmoid(2y); this is 2y, which rises with x. */
static Real gelu_argument(Real x, Real error) {
    return x * (1 + 0.044715L * x * x) * (2 * 0.7978845608028654L) * (1 + copysignl(1, x) * error);
}

static Range self_gated(Range x, bool is_gelu, const Precision *precision) {
    /* The limit at -Inf is the value at any finite number that is far enough down. */
    x = range_max(x, range_of(-DBL_MAX));
    /* Besides rounding, the constant is known to users by its first ten digits. */
    Real error = 16 * precision->roundoff + 1e-11L;
    Range argument = x;
    if (is_gelu)
        argument =
            (Range){gelu_argument(x.low, -error), gelu_argument(x.high, error), x.may_be_nan};
    return range_multiply(x, gate(argument, precision), precision);
}

static Range activate(const HeddleGemm *gemm, Range x, const Precision *precision) {
    switch (gemm->activation) {
    case HEDDLE_RELU: return range_max(x, range_of(0));
    case HEDDLE_GELU: return self_gated(x, true, precision);
    case HEDDLE_SWISH: return self_gated(x, false, precision);
    case HEDDLE_SIGMOID: return gate(x, precision);
    case HEDDLE_CLAMP:
        return range_min(range_max(x, range_of(gemm->activation_arg[0])),
                         range_of(gemm->activation_arg[1]));
    default: return x;
    }
}

/* Of the activations that have one everywhere. */
static Real derivative(HeddleActivation activation, Real at) {
    const Real far_out = 1000, linear = 0.7978845608028654L, cubic = linear * 0.044715L;
    at = isnan(at) ? at : fminl(fmaxl(at, -far_out), far_out);
    Real angle = activation == HEDDLE_GELU ? at * (linear + cubic * at * at) : at / 2;
    Real slope = activation == HEDDLE_GELU ? linear + 3 * cubic * at * at : 0.5L;
    Real rise = slope / (2 * coshl(angle) * coshl(angle));
    return activation == HEDDLE_SIGMOID ? rise : (1 + tanhl(angle)) / 2 + at * rise;
}

static Range times_derivative(const Reference *reference, Range x, Place place) {
    const HeddleGemm *gemm = &reference->problem->gemm;
    const Precision *precision = reference_precision(reference);
    Real at = coefficient(element_at(reference, GEMM_AUX, place), precision).low;
    if (gemm->activation == HEDDLE_RELU)
        return at > 0 ? x : range_of(0);
    if (gemm->activation == HEDDLE_CLAMP)
        return gemm->activation_arg[0] < at && at < gemm->activation_arg[1] ? x : range_of(0);
    /* Like the activations, it is held to a few ULP of 1. */
    Real exact = derivative(gemm->activation, at), error = 16 * precision->roundoff;
    Range product = range_multiply(x, (Range){exact - error, exact + error, isnan(at)}, precision);
    return fabsl(exact) > error || isfinite(x.low + x.high) ? product : range_anything();
}

int64_t row_of_half(const HeddleGemm *gemm, int64_t row, int half) {
    if (!gemm->gate)
        return row;
    if (gemm->gate_order == HEDDLE_GATES_INTERLEAVED)
        return 2 * row + half;
    return row + (gemm->gate_order == HEDDLE_UPS_FIRST ? !half : half) * (gemm->m / 2);
}

static Range gated(const Reference *reference, const Range halves[2]) {
    const HeddleGemm *gemm = &reference->problem->gemm;
    const Precision *precision = reference_precision(reference);
    Range g = halves[0], u = halves[1];
    if (gemm->gate_limit > 0) {
        g = range_min(g, range_of(gemm->gate_limit));
        u = range_max(range_min(u, range_of(gemm->gate_limit)), range_of(-gemm->gate_limit));
    }
    if (gemm->gate != HEDDLE_GATE_OSS)
        return range_multiply(self_gated(g, gemm->gate == HEDDLE_GATE_GELU, precision), u,
                              precision);
    Range sharpened = range_multiply(g, coefficient(1.702, precision), precision);
    return range_multiply(range_multiply(g, gate(sharpened, precision), precision),
                          range_add(u, range_of(1), precision), precision);
}

static Range operate(HeddleStepKind kind, Range left, Range right) {
    switch (kind) {
    case HEDDLE_STEP_ADD: return range_add(left, right, &in_f32);
    case HEDDLE_STEP_SUBTRACT: return range_add(left, range_negate(right), &in_f32);
    case HEDDLE_STEP_MULTIPLY: return range_multiply(left, right, &in_f32);
    case HEDDLE_STEP_DIVIDE: return range_divide(left, right, &in_f32);
    case HEDDLE_STEP_MIN: return range_min(left, right);
    case HEDDLE_STEP_MAX: return range_max(left, right);
    case HEDDLE_STEP_NEGATE: return range_negate(left);
    case HEDDLE_STEP_ABS: return range_abs(left);
    case HEDDLE_STEP_EXP: return range_exp(left, &in_f32);
    case HEDDLE_STEP_LOG: return range_log(left, &in_f32);
    case HEDDLE_STEP_SQRT: return range_sqrt(left, &in_f32);
    case HEDDLE_STEP_TANH: return range_tanh(left, &in_f32);
    default: return range_sigmoid(left, &in_f32);
    }
}

static Range run_epilogue(const Reference *reference, Range x, Place place) {
    const HeddleEpilogue *epilogue = &reference->problem->epilogue;
    Range values[HEDDLE_MAX_EPILOGUE_STEPS], last = x;
    for (uint32_t i = 0; i < epilogue->step_count; i++) {
        HeddleStepKind kind = epilogue->steps[i].kind;
        int left = epilogue->steps[i].left, right = epilogue->steps[i].right;
        if (kind == HEDDLE_STEP_RESULT)
            last = reference_precision(reference) == &in_f32 ? x : range_rounded(x, &in_f32);
        else if (kind == HEDDLE_STEP_INPUT)
            last = element(reference, GEMM_INPUT + left, place);
        else if (kind == HEDDLE_STEP_CONSTANT)
            last = range_of(epilogue->steps[i].constant);
        else
            last = operate(kind, values[left], values[right]);
        values[i] = last;
    }
    return last;
}

static bool is_whole(double value) {
    return value == floor(value) && fabs(value) <= FLT_MAX;
}

/* Anything more than whole multiples of the sum and C is done in f32. */
static bool stays_integer(const Problem *problem) {
    const HeddleGemm *gemm = &problem->gemm;
    bool stays = gemm->compute_type == HEDDLE_I32 && gemm->type_c == HEDDLE_I32 &&
                 gemm->type_d == HEDDLE_I32 && is_whole(gemm->alpha) && is_whole(gemm->beta) &&
                 !gemm->activation && !gemm->gate && !problem->epilogue.step_count;
    for (GemmOperand operand = 0; stays && operand < GEMM_OPERAND_COUNT; operand++)
        stays = role_keeps_integers(problem->operands[operand].role);
    return stays;
}

static Range whole_result(const Reference *reference, Real sum, Place place, Omission omission) {
    const HeddleGemm *gemm = &reference->problem->gemm;
    bool has_c = gemm->beta != 0 && omission != OMIT_C;
    double c = has_c ? element_at(reference, GEMM_C, place) : 0;
    double alpha = alpha_of(reference), beta = beta_of(reference);
    /* Such terms cancel altogether, or saturate. */
    if (fmax(fabs(alpha), fabs(beta)) > 0x1p80)
        return range_of(alpha * sum + (Real)beta * c);
    return range_of((Real)((__int128)alpha * (int64_t)sum + (__int128)beta * (int64_t)c));
}

static double as_stored(HeddleType type, Real value) {
    uint64_t code = 0;
    element_set(type, &code, 0, (double)value);
    return number_decode(type, code);
}

Stages expected_stages(const Reference *reference, const Range sums[2], Place place,
                       Omission omission) {
    const HeddleGemm *gemm = &reference->problem->gemm;
    const Precision *precision = reference_precision(reference);
    if (stays_integer(reference->problem)) {
        Range x = whole_result(reference, sums[0].low, place, omission);
        Range held = fabsl(x.low) > INT32_MAX ? range_rounded(x, &in_f64) : x;
        return (Stages){{held}, held, held};
    }
    Stages stages;
    for (int half = 0; half < gemm_halves(gemm); half++)
        stages.combined[half] =
            combine(reference, sums[half],
                    (Place){row_of_half(gemm, place.row, half), place.column}, omission);
    Range x = gemm->gate       ? gated(reference, stages.combined)
              : gemm->gradient ? times_derivative(reference, stages.combined[0], place)
                               : activate(gemm, stages.combined[0], precision);
    stages.unscaled = run_epilogue(reference, x, place);
    stages.scaled = scaled(reference, stages.unscaled, ROLE_RESULT_SCALE, place, precision);
    return stages;
}

Range expected_as_stored(HeddleType type, Range x) {
    double low = as_stored(type, x.low);
    if (x.low == x.high)
        return (Range){low, low, x.may_be_nan};
    double high = as_stored(type, x.high), most = number_max(type);
    return low <= -most && high >= most ? range_anything() : (Range){low, high, x.may_be_nan};
}

Range expected_in_d(const Reference *reference, Range scaled, Place place) {
    const HeddleGemm *gemm = &reference->problem->gemm;
    return expected_as_stored(
        gemm->type_d, gemm->blocks_d.length ? quantised_element(reference, scaled, place) : scaled);
}

Range expected_result(const Reference *reference, const Range sums[2], Place place,
                      Omission omission) {
    return expected_in_d(reference, expected_stages(reference, sums, place, omission).scaled,
                         place);
}

bool result_is_allowed(HeddleType type, Range expected, double result) {
    if (expected.low <= result && result <= expected.high)
        return true;
    /* Integers store NaN as a number. */
    return expected.may_be_nan && (isnan(result) || result == as_stored(type, NAN));
}
