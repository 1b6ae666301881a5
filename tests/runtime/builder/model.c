/* What a recipe's kernel should store, element by element on the host. */
#include "tests/runtime/builder/recipe.h"

#include "cli/check/rows.h"
#include "support/numbers.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Recipe *recipe;
    int row, column;
    double held[MAX_ACTIONS];
} Element;

int64_t matrix_index(const Matrix *matrix, int layer, int row, int column) {
    int at[] = {matrix->repeats[0] ? 0 : row, matrix->repeats[1] ? 0 : column};
    return (int64_t)layer * matrix->layer_bytes * 8 / type_bits(matrix->type) +
           at[!matrix->inner] * matrix->ld + at[matrix->inner];
}

static double read_at(const Matrix *matrix, int layer, int row, int column) {
    return element_get(matrix->type, matrix->memory, matrix_index(matrix, layer, row, column));
}

static double rounded(HeddleType type, double value) {
    uint64_t code = 0;
    element_set(type, &code, 0, value);
    return element_get(type, &code, 0);
}

static double product_at(const Element *element, const Action *action, int layer) {
    const Matrix *operands = &element->recipe->matrices[action->matrix];
    double sum = 0;
    for (int k = 0; k < operands[0].extent[1]; k++) {
        double term = 1;
        for (int i = 0; i < (action->scaled ? 4 : 2); i++)
            term *= read_at(&operands[i], layer, i % 2 ? element->column : element->row,
                            i < 2 ? k : k / SCALE_BLOCK_LENGTH);
        sum += term;
    }
    return sum;
}

/* The numbers are small enough for each result to be exact, in integers or in f32. */
static double formula_at(const Element *element, const Action *action, int layer) {
    double x = element->held[action->left];
    double y = action->partner == WITH_VALUE   ? element->held[action->right]
               : action->partner == WITH_LAYER ? layer
                                               : action->number;
    if (action->verb == DO_FILL)
        return y;
    switch (action->kind) {
    case HEDDLE_STEP_ADD: return x + y;
    case HEDDLE_STEP_SUBTRACT: return x - y;
    case HEDDLE_STEP_MULTIPLY: return x * y;
    case HEDDLE_STEP_MIN: return fmin(x, y);
    case HEDDLE_STEP_MAX: return fmax(x, y);
    case HEDDLE_STEP_NEGATE: return -x;
    default: return fabs(x);
    }
}

/* Returns the action that ends the body. */
static int run_body(Element *element, int first, int layer) {
    Recipe *recipe = element->recipe;
    double *held = element->held;
    int i = first;
    for (; i < recipe->action_count && recipe->actions[i].verb != DO_END_LOOP; i++) {
        const Action *action = &recipe->actions[i];
        Matrix *matrix = &recipe->matrices[action->matrix];
        switch (action->verb) {
        case DO_LOAD: held[i] = read_at(matrix, layer, element->row, element->column); break;
        case DO_STORE:
            element_set(matrix->type, matrix->expected,
                        matrix_index(matrix, layer, element->row, element->column),
                        held[action->left]);
            break;
        case DO_STORE_LDS:
        case DO_LOAD_LDS: held[i] = held[action->left]; break;
        case DO_UPDATE:
            held[action->left] =
                rounded(recipe->actions[action->left].type, formula_at(element, action, layer));
            break;
        case DO_PRODUCT: held[i] = product_at(element, action, layer); break;
        case DO_LOOP:
            for (int turn = 0, body = i + 1; turn < action->turns; turn++)
                i = run_body(element, body, layer * action->turns + turn);
            break;
        default: held[i] = rounded(action->type, formula_at(element, action, layer));
        }
    }
    return i;
}

void recipe_work_out(Recipe *recipe) {
    for (int i = 0; i < recipe->action_count; i++) {
        Matrix *matrix = &recipe->matrices[recipe->actions[i].matrix];
        if (recipe->actions[i].verb != DO_STORE)
            continue;
        matrix->expected = malloc(matrix->bytes);
        cr_assert(matrix->expected);
        memcpy(matrix->expected, matrix->memory, matrix->bytes);
    }
    Element element = {.recipe = recipe};
    for (element.row = recipe->first[0]; element.row < recipe->size[0]; element.row++)
        for (element.column = recipe->first[1]; element.column < recipe->size[1]; element.column++)
            run_body(&element, 0, 0);
}
