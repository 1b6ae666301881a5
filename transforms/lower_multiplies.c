/* Turns each Multiply into one per matrix instruction, and waits for those that run asynchronously.
 *
 * What follows a sum that starts afresh moves up to the instructions that it needs. Such a sum
 * then takes registers for a few fragments, and not for its whole tile. */
#include "transforms/passes.h"

#include "support/integers.h"

/* The instructions up to which a fragment is read, and written, counting from 1. */
typedef struct {
    uint32_t read, written;
} LastUses;

/* Notes the operation's uses as being at `place`, or as far on as they must be; returns where. */
static uint32_t note_uses(const Graph *graph, const FragmentIndex *index, LastUses *uses,
                          NodeId node, uint32_t place) {
    SliceUses slices;
    operation_slices(kind_of(graph, node), operation_at(graph, node), &slices);
    for (int i = 0; i < slices.count; i++)
        EACH_FRAGMENT (number, index, slices.at[i])
            place = MAX(place, MAX(uses[number].written, i < slices.reads ? 0 : uses[number].read));
    for (int i = 0; i < slices.count; i++)
        EACH_FRAGMENT (number, index, slices.at[i]) {
            uint32_t *last = i < slices.reads ? &uses[number].read : &uses[number].written;
            *last = MAX(*last, place);
        }
    return place;
}

static void interleave(Rewrite *body, NodeList instructions, const NodeId *followers, int count) {
    Graph *graph = body->graph;
    NodeList *after = arena_new(&graph->arena, NodeList, instructions.count + 1);
    if (count) {
        FragmentIndex index = index_fragments(graph);
        LastUses *uses = arena_new(&graph->arena, LastUses, index.count);
        for (uint32_t i = 0; i < instructions.count; i++)
            note_uses(graph, &index, uses, instructions.at[i], i + 1);
        for (int i = 0; i < count; i++) {
            NodeList *list = &after[note_uses(graph, &index, uses, followers[i], 0)];
            vec_push(&graph->arena, *list, followers[i]);
        }
    }
    bool by_waves =
        multiply_shape(graph, operation_at(graph, instructions.at[instructions.count - 1]))
            .by_waves;
    for (uint32_t place = 0; place <= instructions.count; place++) {
        if (place)
            rewrite_keep(body, instructions.at[place - 1]);
        /* Either way, what follows knows that the whole warpgroup is done with LDS. */
        if (by_waves && place == instructions.count)
            rewrite_add_sync(body, OP_BARRIER, SYNC_WARPGROUP);
        else if (!by_waves && place && graph->target->matrix_reads_lds &&
                 (after[place].count || place == instructions.count))
            rewrite_add_sync(body, OP_WAIT, SYNC_MULTIPLIES);
        VEC_EACH (follower, after[place])
            rewrite_keep(body, *follower);
    }
}

static bool are_alike(const Graph *graph, NodeId first, NodeId other) {
    bool alike = kind_of(graph, other) == OP_MULTIPLY;
    for (int side = 0; alike && side < 2; side++)
        alike = layout_of(graph, operation_at(graph, first)->operands[side].value) ==
                layout_of(graph, operation_at(graph, other)->operands[side].value);
    return alike;
}

static bool reads_blocks(const Graph *graph, NodeId node) {
    return kind_of(graph, node) == OP_LOAD_LDS &&
           buffer_at(graph, operation_at(graph, node)->buffer)->block[1];
}

static void lower_body(Rewrite *body) {
    Graph *graph = body->graph;
    for (const NodeId *node = body->old.at, *end = node + body->old.count; node < end;) {
        if (kind_of(graph, *node) != OP_MULTIPLY) {
            rewrite_keep(body, *node++);
            continue;
        }
        int count = 0, followers = 0;
        bool overwrites = false;
        for (; node + count < end && are_alike(graph, *node, node[count]); count++)
            overwrites |= operation_at(graph, node[count])->multiply.overwrites;
        Rewrite instructions = {graph, .old = body->old};
        matrix_lowering(graph)->add_instructions(&instructions, node, count);
        node += count;
        while (overwrites && node + followers < end &&
               (kind_of(graph, node[followers]) == OP_ASSIGN ||
                kind_of(graph, node[followers]) == OP_LOAD_TILED ||
                reads_blocks(graph, node[followers])))
            followers++;
        interleave(body, instructions.new, node, followers);
        node += followers;
    }
    VEC_EACH (node, body->old)
        if (kind_of(graph, *node) == OP_MULTIPLY)
            control_remove_node(&graph->control, *node);
}

void lower_multiplies(Graph *graph) {
    rewrite_bodies(graph, lower_body);
}

int summed_elements(const Graph *graph, NodeList body) {
    enum { MOST_SUMS = 8 };
    ValueId sums[MOST_SUMS] = {0};
    int elements = 0;
    VEC_EACH (node, body) {
        ValueId sum = operation_at(graph, *node)->result.value, *place = sums;
        while (place < sums + MOST_SUMS - 1 && place->index && place->index != sum.index)
            place++;
        if (kind_of(graph, *node) == OP_MULTIPLY && !place->index &&
            !operation_at(graph, *node)->multiply.k_begin)
            elements += value_elements(graph, *place = sum);
    }
    return elements;
}
