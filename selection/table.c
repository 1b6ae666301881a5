#include "selection/table.h"

#include "support/integers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* Sizes above this lie outside the grids that GridBased tables were tuned on. */
enum { GRID_EDGE = 32768 };

/* The sizes that a distance looks at. */
static const Quantity axes[] = {SIZE_M, SIZE_N, SIZE_K};

typedef struct {
    const Row *begin, *end;
} Rows;

static bool keys_on_batch(Method method) {
    return method == METHOD_EQUALITY || method == METHOD_GRID_SEARCH;
}

static bool is_order(const YamlNode *list, const char *digits) {
    if (yaml_kind(list) != YAML_LIST || list->count != strlen(digits))
        return false;
    for (uint32_t i = 0; i < list->count; i++)
        if (list->items[i].kind != YAML_SCALAR || list->items[i].count != 1 ||
            list->items[i].text[0] != digits[i])
            return false;
    return true;
}

static Row read_row(const LogicReader *reader, const YamlNode *node, bool unbatched) {
    const Yaml *yaml = &reader->yaml;
    const YamlNode *key = yaml_item(node, 0), *value = yaml_item(node, 1);
    if (yaml_kind(key) != YAML_LIST || yaml_kind(value) != YAML_LIST ||
        key->count < (unbatched ? 3 : 4))
        yaml_fail(yaml, node, "a row must be [[M, N, %sK], [solution, speed]]",
                  unbatched ? "" : "batch, ");
    Row row = {.key[SIZE_BATCH] = 1,
               .solution = read_solution_position(reader, yaml_item(value, 0), value),
               .speed = yaml_number(yaml, yaml_item(value, 1), "a row's speed", 0)};
    for (uint32_t size = 0, column = 0; size < SIZE_COUNT; size++) {
        if (unbatched && size == SIZE_BATCH)
            continue;
        row.key[size] = yaml_integer(yaml, yaml_item(key, column++), "a size", -1);
        if (row.key[size] < 0)
            yaml_fail(yaml, key, "a size is missing or negative");
    }
    Method method = reader->logic->method;
    if (!keys_on_batch(method))
        row.key[SIZE_BATCH] = 1;
    if (isnan(row.speed) || method == METHOD_GRID_SEARCH || method == METHOD_GRID_DISTANCE)
        row.speed = 0;
    return row;
}

void table_read(LogicReader *reader, const YamlNode *index_order, const YamlNode *table) {
    Logic *logic = reader->logic;
    table = yaml_list(&reader->yaml, table, "the table");
    bool unbatched = is_order(index_order, "201");
    if (!logic->defect && table->count && !unbatched && !is_order(index_order, "2301"))
        logic->defect = "its index order is not a GEMM's, [2, 3, 0, 1] or [2, 0, 1]";
    Row *rows = arena_new(reader->keep, Row, table->count);
    for (uint32_t i = 0; i < table->count; i++) {
        rows[i] = read_row(reader, &table->items[i], unbatched);
        rows[i].order = i;
    }
    table_sort(rows, table->count);
    logic->rows = rows;
    logic->row_count = table->count;
}

static int compare_keys(const int64_t *left, const int64_t *right) {
    for (int size = 0; size < SIZE_COUNT; size++)
        if (left[size] != right[size])
            return left[size] < right[size] ? -1 : 1;
    return 0;
}

static int compare_rows(const void *left_row, const void *right_row) {
    const Row *left = left_row, *right = right_row;
    int by_key = compare_keys(left->key, right->key);
    if (by_key)
        return by_key;
    if (left->speed != right->speed)
        return left->speed > right->speed ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

void table_sort(Row *rows, uint32_t count) {
    qsort(rows, count, sizeof *rows, compare_rows);
}

static const Row *first_not_below(Rows rows, const int64_t key[SIZE_COUNT]) {
    while (rows.begin < rows.end) {
        const Row *middle = rows.begin + (rows.end - rows.begin) / 2;
        if (compare_keys(middle->key, key) < 0)
            rows.begin = middle + 1;
        else
            rows.end = middle;
    }
    return rows.begin;
}

static double grid_distance(const int64_t *key, const int64_t *row) {
    double m = (double)key[SIZE_M], n = (double)key[SIZE_N], k = (double)key[SIZE_K];
    double row_m = (double)row[SIZE_M], row_n = (double)row[SIZE_N], row_k = (double)row[SIZE_K];
    double steps_m = m > GRID_EDGE ? 1 : ceil(m / row_m);
    double steps_n = n > GRID_EDGE ? 1 : ceil(n / row_n);
    double used = m * n / (steps_m * row_m * steps_n * row_n);
    double main_term = m <= GRID_EDGE && n <= GRID_EDGE
                           ? 100 * steps_m * steps_n / (used * used)
                           : 10000 * steps_m * steps_n * hypot(m - row_m, n - row_n);
    return round(main_term) + fabs(row_k - k) / (row_k + 8 * k);
}

static double share_of(const int64_t *key, Quantity axis) {
    return (double)key[axis] / ((double)key[SIZE_M] + (double)key[SIZE_N] + (double)key[SIZE_K]);
}

/* One axis's part of a distance that is a sum. */
static double term(Method method, const int64_t *key, const int64_t *row, Quantity axis) {
    double p = (double)key[axis], q = (double)row[axis];
    switch (method) {
    case METHOD_EUCLIDEAN: return (p - q) * (p - q);
    case METHOD_MANHATTAN: return fabs(p - q);
    case METHOD_RATIO: return fabs(log(p / q));
    default:
        p = share_of(key, axis);
        q = share_of(row, axis);
        return 0.5 * p * log(p / (0.5 * (p + q))) + 0.5 * q * log(q / (0.5 * (p + q)));
    }
}

static double distance(Method method, const int64_t *key, const Row *row) {
    if (method == METHOD_GRID_SEARCH || method == METHOD_GRID_DISTANCE)
        return grid_distance(key, row->key);
    /* Drawn from the problem, so that asking again gives the same answer. */
    if (method == METHOD_RANDOM)
        return (double)XXH3_64bits_withSeed(key, sizeof row->key, row->order);
    double sum = method == METHOD_RATIO;
    for (size_t i = 0; i < COUNT_OF(axes); i++)
        sum += term(method, key, row->key, axes[i]);
    return sum;
}

typedef struct {
    Method method;
    int64_t key[SIZE_COUNT];
    Judge *judge;
    const Row *best;
    double best_distance;
} Search;

static void consider(Search *search, const Row *row) {
    double far = distance(search->method, search->key, row);
    bool leads = far < search->best_distance ||
                 (search->best && far == search->best_distance && row->speed > search->best->speed);
    if (leads && judge_accepts(search->judge, row->solution)) {
        search->best = row;
        search->best_distance = far;
    }
}

/* Whether this row's M alone puts it, and the rows beyond it, too far away. */
static bool ends_scan(const Search *search, const Row *row) {
    Method method = search->method;
    return (method == METHOD_EUCLIDEAN || method == METHOD_MANHATTAN || method == METHOD_JSD) &&
           search->best && term(method, search->key, row->key, SIZE_M) >= search->best_distance &&
           compare_keys(search->key, row->key) != 0;
}

static const Row *search_nearest(Search *search, Rows rows) {
    const Row *start = first_not_below(rows, search->key);
    for (const Row *row = start; row < rows.end && !ends_scan(search, row); row++)
        consider(search, row);
    for (const Row *after = start; after > rows.begin && !ends_scan(search, after - 1); after--)
        consider(search, after - 1);
    return search->best;
}

/* Of the rows with these sizes, those that were tuned for the nearest details come first. */
static const Row *search_equal(const Search *search, Rows rows) {
    Judge *judge = search->judge;
    Details wanted = details_of(judge->query->problem);
    const Row *first = first_not_below(rows, search->key);
    for (int distance = 0; distance <= DISTANCE_FARTHEST; distance++)
        for (const Row *row = first; row < rows.end && compare_keys(row->key, search->key) == 0;
             row++)
            if (details_distance(judge->solutions[row->solution]->tuned_for, &wanted) == distance &&
                judge_accepts(judge, row->solution))
                return row;
    return NULL;
}

/* Of rows that agree before `axis`: those with the smallest size there that reaches `size`, or
 * else the largest. */
static Rows grid_line(Rows rows, Quantity axis, int64_t size) {
    int64_t key[SIZE_COUNT] = {rows.begin->key[SIZE_M]};
    key[axis] = MIN(size, rows.end[-1].key[axis]);
    rows.begin = first_not_below(rows, key);
    key[axis] = rows.begin->key[axis];
    if (key[axis] == rows.end[-1].key[axis])
        return rows;
    key[axis]++;
    rows.end = first_not_below(rows, key);
    return rows;
}

static const Row *search_grid(Search *search, Rows rows) {
    int64_t *key = search->key;
    int64_t *folded = &key[key[SIZE_M] > key[SIZE_N] ? SIZE_M : SIZE_N];
    if (__builtin_mul_overflow(*folded, key[SIZE_BATCH], folded))
        *folded = INT64_MAX;
    key[SIZE_BATCH] = 1;
    for (Rows rest = rows; rest.begin < rest.end && !search->best;) {
        Rows point = grid_line(grid_line(rest, SIZE_M, key[SIZE_M]), SIZE_N, key[SIZE_N]);
        for (const Row *row = point.begin; row < point.end; row++)
            consider(search, row);
        rest.begin = point.end;
    }
    for (const Row *after = rows.end; after > rows.begin && !search->best; after--)
        if (judge_accepts(search->judge, after[-1].solution))
            search->best = after - 1;
    return search->best;
}

const Row *table_search(Method method, const Row *rows, uint32_t count, Judge *judge) {
    Search search = {.method = method, .judge = judge, .best_distance = INFINITY};
    memcpy(search.key, judge->query->sizes, sizeof search.key);
    if (!keys_on_batch(method))
        search.key[SIZE_BATCH] = 1;
    Rows all = {rows, rows + count};
    if (method == METHOD_EQUALITY)
        return search_equal(&search, all);
    return method == METHOD_GRID_SEARCH ? search_grid(&search, all) : search_nearest(&search, all);
}
