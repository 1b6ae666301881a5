#include "tests/runtime/builder/recipe.h"

#include "cli/check/rows.h"
#include "support/integers.h"
#include "support/numbers.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Recipe *recipe;
    Random random;
    int depth, layers[MAX_NESTING + 1], buffers;
    bool doubles; /* products of f64 lie otherwise across the lanes, and mix with no others */
    int home[MAX_ACTIONS]; /* the depth of what is still in scope, or -1 */
} Drawing;

#define PICK(drawing, ...) \
    ((const int[]){        \
        __VA_ARGS__}[between(drawing, 0, (int)COUNT_OF(((const int[]){__VA_ARGS__})) - 1)])

static int between(Drawing *drawing, int least, int most) {
    return (int)random_between(&drawing->random, least, most);
}

static bool one_in(Drawing *drawing, int count) {
    return between(drawing, 1, count) == 1;
}

static HeddleType any_type(Drawing *drawing) {
    return PICK(drawing, HEDDLE_F64, HEDDLE_F32, HEDDLE_F32, HEDDLE_F16, HEDDLE_BF16, HEDDLE_BF16,
                HEDDLE_F8, HEDDLE_BF8, HEDDLE_I8, HEDDLE_I32);
}

/* All ones, which is NaN in most types, stays in the padding. */
static void fill(Drawing *drawing, Matrix *matrix) {
    int rows = matrix->extent[!matrix->inner], bits = type_bits(matrix->type);
    int layer_bytes = ((rows - 1) * matrix->ld + matrix->extent[matrix->inner]) * bits / 8;
    matrix->layer_bytes = (int)round_up(layer_bytes, 48);
    matrix->bytes = (size_t)(matrix->layers - 1) * matrix->layer_bytes + layer_bytes;
    matrix->memory = malloc(matrix->bytes);
    cr_assert(matrix->memory);
    memset(matrix->memory, 0xFF, matrix->bytes);
    for (int layer = 0; layer < matrix->layers; layer++)
        for (int row = 0; row < matrix->extent[0]; row++)
            for (int column = 0; column < matrix->extent[1]; column++)
                element_set(matrix->type, matrix->memory, matrix_index(matrix, layer, row, column),
                            matrix->type == HEDDLE_E8M0 ? PICK(drawing, 1, 2, 4)
                                                        : between(drawing, -4, 4));
}

static int add_matrix(Drawing *drawing, Matrix matrix) {
    Recipe *recipe = drawing->recipe;
    bool narrow = type_bits(matrix.type) < 8;
    matrix.inner = narrow || one_in(drawing, 2);
    for (int axis = 0; axis < 2; axis++)
        matrix.extent[axis] = matrix.repeats[axis] ? 1 : matrix.extent[axis];
    matrix.ld = matrix.extent[matrix.inner];
    if (!matrix.repeats[0] && !matrix.repeats[1]) {
        matrix.ld += PICK(drawing, 0, 0, 1, 3, 16) * (narrow ? 4 : 1);
        matrix.far = one_in(drawing, 8);
    }
    matrix.alignment = one_in(drawing, 2) ? 16 : 1;
    matrix.layers = drawing->layers[drawing->depth];
    fill(drawing, &matrix);
    recipe->matrices[recipe->matrix_count] = matrix;
    return recipe->matrix_count++;
}

static void add_action(Drawing *drawing, Action action) {
    Recipe *recipe = drawing->recipe;
    drawing->home[recipe->action_count] = drawing->depth;
    recipe->actions[recipe->action_count++] = action;
}

static bool makes_value(Verb verb) {
    return verb == DO_LOAD || verb == DO_LOAD_LDS || verb == DO_ASSIGN || verb == DO_FILL ||
           verb == DO_PRODUCT;
}

/* Mostly a recent one. There always is a value; without a buffer it gives -1. */
static int pick_made(Drawing *drawing, bool buffer) {
    int found = -1;
    for (int i = 0; i < drawing->recipe->action_count; i++) {
        Verb verb = drawing->recipe->actions[i].verb;
        if (drawing->home[i] >= 0 && (buffer ? verb == DO_STORE_LDS : makes_value(verb)) &&
            (found < 0 || !one_in(drawing, 3)))
            found = i;
    }
    return found;
}

static void draw_load(Drawing *drawing) {
    const int *size = drawing->recipe->size;
    Matrix matrix = {any_type(drawing), .extent = {size[0], size[1]}};
    for (int axis = 0; axis < 2; axis++)
        matrix.repeats[axis] = one_in(drawing, 4);
    add_action(drawing, (Action){DO_LOAD, matrix.type, .matrix = add_matrix(drawing, matrix)});
}

static void draw_store(Drawing *drawing, int value) {
    Recipe *recipe = drawing->recipe;
    Matrix matrix = {recipe->actions[value].type, .extent = {recipe->size[0], recipe->size[1]}};
    add_action(drawing, (Action){DO_STORE, .left = value, .matrix = add_matrix(drawing, matrix)});
}

static void draw_formula(Drawing *drawing, Verb verb) {
    Action action = {verb, any_type(drawing), .left = pick_made(drawing, false)};
    action.right = pick_made(drawing, false);
    action.partner = verb == DO_FILL ? between(drawing, WITH_CONSTANT, WITH_LAYER)
                                     : PICK(drawing, WITH_VALUE, WITH_VALUE, WITH_VALUE,
                                            WITH_CONSTANT, WITH_ARGUMENT, WITH_LAYER);
    action.kind =
        PICK(drawing, HEDDLE_STEP_ADD, HEDDLE_STEP_ADD, HEDDLE_STEP_SUBTRACT, HEDDLE_STEP_MULTIPLY,
             HEDDLE_STEP_MIN, HEDDLE_STEP_MAX, HEDDLE_STEP_NEGATE, HEDDLE_STEP_ABS);
    /* Products of values would soon overflow an integer. */
    if (action.kind == HEDDLE_STEP_MULTIPLY && action.partner == WITH_VALUE)
        action.partner = WITH_ARGUMENT;
    action.number = between(drawing, -4, 4) / 2.0;
    const Action *left = &drawing->recipe->actions[action.left];
    if (verb == DO_UPDATE && left->verb == DO_LOAD) {
        const bool *repeats = drawing->recipe->matrices[left->matrix].repeats;
        action.verb = repeats[0] || repeats[1] ? DO_ASSIGN : DO_UPDATE;
    }
    add_action(drawing, action);
}

static void draw_lds(Drawing *drawing) {
    const Action *actions = drawing->recipe->actions;
    int buffer = pick_made(drawing, true);
    if (drawing->buffers < 8 && (buffer < 0 || !one_in(drawing, 4))) {
        int value = pick_made(drawing, false);
        drawing->buffers++;
        buffer = drawing->recipe->action_count;
        add_action(drawing, (Action){DO_STORE_LDS, actions[value].type, .left = value});
    }
    if (buffer >= 0 && !one_in(drawing, 5))
        add_action(drawing, (Action){DO_LOAD_LDS, actions[buffer].type, .left = buffer});
}

static void draw_product(Drawing *drawing) {
    Recipe *recipe = drawing->recipe;
    HeddleType type = PICK(drawing, HEDDLE_BF16, HEDDLE_BF16, HEDDLE_F16, HEDDLE_F32, HEDDLE_I8,
                           HEDDLE_F8, HEDDLE_F6, HEDDLE_F4);
    type = drawing->doubles ? HEDDLE_F64 : type;
    bool small = type >= HEDDLE_F8 && type <= HEDDLE_F4;
    Action action = {DO_PRODUCT,
                     type == HEDDLE_I8  ? HEDDLE_I32
                     : drawing->doubles ? type
                                        : HEDDLE_F32,
                     .matrix = recipe->matrix_count, .scaled = small && one_in(drawing, 2)};
    if ((drawing->buffers += action.scaled ? 4 : 2) > 8)
        return;
    action.step = (small ? 128 : 512 / type_bits(type)) * 16 / recipe->options.mfma *
                  PICK(drawing, 1, 1, 2, 3);
    int k = between(drawing, 1, MIN(3 * action.step, 400));
    if (action.scaled || type_bits(type) < 8 || one_in(drawing, 3))
        k = (int)round_up(k, SCALE_BLOCK_LENGTH);
    for (int side = 0; side < 2; side++)
        add_matrix(drawing, (Matrix){type, .extent = {recipe->size[side], k}});
    for (int side = 0; action.scaled && side < 2; side++)
        add_matrix(drawing,
                   (Matrix){HEDDLE_E8M0, .extent = {recipe->size[side], k / SCALE_BLOCK_LENGTH}});
    add_action(drawing, action);
}

static void open_loop(Drawing *drawing) {
    int turns = between(drawing, 1, MAX_TURNS);
    add_action(drawing, (Action){DO_LOOP, .turns = turns,
                                 .partner = between(drawing, WITH_CONSTANT, WITH_ARGUMENT)});
    drawing->layers[drawing->depth + 1] = drawing->layers[drawing->depth] * turns;
    drawing->depth++;
}

/* What the body has made leaves it through memory or an older value. */
static void close_loop(Drawing *drawing) {
    if (one_in(drawing, 2))
        draw_store(drawing, pick_made(drawing, false));
    else
        draw_formula(drawing, DO_UPDATE);
    for (int i = 0; i < drawing->recipe->action_count; i++)
        if (drawing->home[i] == drawing->depth)
            drawing->home[i] = -1;
    drawing->depth--;
    add_action(drawing, (Action){.verb = DO_END_LOOP});
}

static void draw_shape(Drawing *drawing, bool multiplies) {
    Recipe *recipe = drawing->recipe;
    HeddleBuilderOptions *options = &recipe->options;
    *options = (HeddleBuilderOptions){sizeof *options, .name = "drawn"};
    options->mfma = PICK(drawing, 16, 16, 32);
    drawing->doubles = options->mfma == 16 && one_in(drawing, 6);
    options->stages = PICK(drawing, 2, 2, 3);
    recipe->multiple = PICK(drawing, 1, 1, 2, 16);
    recipe->spare_workgroups = one_in(drawing, 4);
    int lanes_along = multiplies ? 8 : PICK(drawing, 1, 2, 8, 8, 16, 64);
    for (int axis = 0; axis < 2; axis++) {
        options->waves[axis] = PICK(drawing, 1, 1, 1, 2, 2, 2, 2, 3, 4);
        recipe->first[axis] = PICK(drawing, 0, 0, 0, 1, 6);
        int unit = multiplies ? options->mfma : axis ? 64 / lanes_along : lanes_along;
        recipe->tile[axis] =
            options->waves[axis] * unit *
            (multiplies ? PICK(drawing, 1, 1, 2, 32 / unit + 1) : PICK(drawing, 1, 2, 3, 4, 4));
        recipe->size[axis] =
            (int)round_up(between(drawing, 1, recipe->tile[axis] * 7 / 4), recipe->multiple);
    }
}

void recipe_draw(Recipe *recipe, uint64_t seed) {
    *recipe = (Recipe){0};
    Drawing drawing = {recipe, {seed}, .layers = {1}};
    bool multiplies = one_in(&drawing, 3);
    draw_shape(&drawing, multiplies);
    draw_load(&drawing);
    for (int left = between(&drawing, 1, 12); left > 0; left--)
        switch (between(&drawing, 0, multiplies ? 13 : 9)) {
        case 0:
        case 1: draw_load(&drawing); break;
        case 2: draw_store(&drawing, pick_made(&drawing, false)); break;
        case 3:
        case 4: draw_lds(&drawing); break;
        case 5:
        case 6: draw_formula(&drawing, one_in(&drawing, 6) ? DO_FILL : DO_ASSIGN); break;
        case 7: draw_formula(&drawing, DO_UPDATE); break;
        case 8:
        case 9:
            (drawing.depth > between(&drawing, 0, MAX_NESTING - 1) ? close_loop
                                                                   : open_loop)(&drawing);
            break;
        default: draw_product(&drawing);
        }
    while (drawing.depth)
        close_loop(&drawing);
    for (int i = 0; i < 2; i++)
        draw_store(&drawing, pick_made(&drawing, false));
}

void recipe_free(Recipe *recipe) {
    for (int i = 0; i < recipe->matrix_count; i++) {
        free(recipe->matrices[i].memory);
        free(recipe->matrices[i].expected);
    }
}
