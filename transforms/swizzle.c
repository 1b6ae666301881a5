/* Chooses each LDS buffer's swizzle, by trying patterns on the addresses of its first read against
 * the target's banks. One search serves every type, layout and kind of read. */
#include "transforms/passes.h"
#include "transforms/storage.h"

#include "support/integers.h"

enum { MAX_LANES = 64, MAX_ROUNDS = 3 };

/* The lanes that LDS serves in one cycle, less those that repeat an address. */
typedef struct {
    int count;
    int offset[MAX_LANES], row[MAX_LANES];
    int cell_bytes, cells; /* the banks, in units of one read */
    int column_bytes;
} LaneSet;

typedef struct {
    const Graph *graph;
    int lane;
} Sample;

static int64_t leaf_of_first_wave(const Expr *leaf, void *context) {
    const Sample *sample = context;
    return leaf->op == EXPR_INDEX && leaf->value == sample->graph->lane.index ? sample->lane : 0;
}

static LaneSet sample_read(Graph *graph, Walk *walk, const Operation *read) {
    const Buffer *buffer = buffer_at(graph, read->buffer);
    int piece = access_piece_bytes(graph->target, read->access.bytes);
    BankRule rule = graph->target->bank_rule(piece);
    LaneSet set = {.cell_bytes = (int)round_up(piece, piece > 8 ? 16 : 4),
                   .column_bytes = buffer_panel(buffer).column_bytes};
    set.cells = rule.banks * 4 / set.cell_bytes;
    ExprId offset = walk_resolve(walk, read->access.address.lds_offset);
    ExprId row = walk_resolve(walk, index_of(graph, buffer->read_row));
    for (Sample sample = {graph, 0}; sample.lane < graph->target->lanes; sample.lane++) {
        if (!(rule.first_group >> sample.lane & 1))
            continue;
        int bytes = (int)expr_evaluate(&graph->exprs, offset, leaf_of_first_wave, &sample) & ~3;
        int known = 0;
        while (known < set.count && set.offset[known] != bytes)
            known++;
        if (known < set.count)
            continue;
        set.offset[set.count] = bytes;
        set.row[set.count++] = (int)expr_evaluate(&graph->exprs, row, leaf_of_first_wave, &sample);
    }
    return set;
}

/* Pairs of lanes that want one bank. */
static int collisions(const LaneSet *set, const SwizzlePattern *pattern) {
    uint8_t users[MAX_LANES] = {0};
    int pairs = 0, shift = log2_of(set->cell_bytes);
    for (int i = 0; i < set->count; i++) {
        int flips = 0;
        for (int bit = 0; bit < SWIZZLE_BITS; bit++)
            flips ^= set->row[i] >> bit & 1 ? pattern->flips[bit] : 0;
        int column = set->offset[i] / set->column_bytes;
        int offset = set->offset[i] + ((column ^ flips) - column) * set->column_bytes;
        pairs += users[offset >> shift & (set->cells - 1)]++;
    }
    return pairs;
}

/* Changes one row bit's flip at a time for as long as that helps. */
static SwizzlePattern search(const LaneSet *set, int columns) {
    SwizzlePattern best = {0};
    int fewest = collisions(set, &best);
    for (int turn = 0; fewest && turn < MAX_ROUNDS * SWIZZLE_BITS; turn++) {
        SwizzlePattern tried = best;
        for (int flip = (int)alignment_of(columns, 16) / 2; flip; flip /= 2) {
            tried.flips[SWIZZLE_BITS - 1 - turn % SWIZZLE_BITS] = (uint8_t)flip;
            int pairs = collisions(set, &tried);
            if (pairs < fewest) {
                fewest = pairs;
                best = tried;
            }
        }
    }
    return best;
}

void swizzle_lds(Graph *graph) {
    Walk walk = {.graph = &graph->coordinates};
    walk_bind(&walk, expr_int(&graph->exprs, 0), (ExprId){0}, (ExprId){0});
    uint32_t done = 0;
    EACH_NODE (node, &graph->control) {
        const Operation *read = operation_at(graph, node);
        if (kind_of(graph, node) != OP_LOAD_LDS || done >> read->buffer.index & 1)
            continue;
        done |= 1U << read->buffer.index;
        const Buffer *buffer = buffer_at(graph, read->buffer);
        if (!buffer->read_row.index)
            continue;
        /* Scales are copied in parts, which are swizzled alike only if each is whole fragments. */
        if (buffer->bundle_steps && buffer->rows % (buffer->bundle_steps * graph->matrix_rows))
            continue;
        LaneSet set = sample_read(graph, &walk, read);
        SwizzlePattern pattern = search(&set, buffer_panel(buffer).columns);
        coordinates_set_swizzle(&graph->coordinates, read->buffer.index, &pattern);
    }
}
