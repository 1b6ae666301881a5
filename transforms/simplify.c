#include "transforms/simplify.h"

#include "support/integers.h"
#include "support/text.h"
#include "transforms/simplify_passes.h"

#include <string.h>

typedef struct {
    const char *name;
    bool removes_nops;
    const EdgeRule *rules[2]; /* they follow the same edges, so one search serves both */
} SimplifyPass;

static const SimplifyPass passes[] = {
    {"redundant-sequence", false, {&redundant_sequence_rule}},
    {"redundant-body", false, {&redundant_body_rule}},
    {"reduce-body", false, {&reduce_body_rule}},
    {"redundant-nop", true, {NULL}},
    {"simplify", true, {&redundant_sequence_rule, &redundant_body_rule}},
};

typedef struct {
    ControlGraph *graph;
    const SimplifyPass *pass;
    NodeList order;
    uint64_t detour_steps;
    bool changed;
} PassRun;

static const SimplifyPass *pass_named(const char *name, Arena *arena) {
    for (size_t i = 0; i < COUNT_OF(passes); i++)
        if (strcmp(name, passes[i].name) == 0)
            return &passes[i];
    Text known = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(passes); i++)
        text_printf(&known, "%s%s", i ? ", " : "", passes[i].name);
    arena_fail(arena, HEDDLE_INVALID, "there is no pass '%.80s'; the passes are %s", name,
               text_string(&known));
}

static EdgeRule rule_of(const SimplifyPass *pass) {
    EdgeRule joined = {0};
    for (size_t i = 0; i < COUNT_OF(pass->rules) && pass->rules[i]; i++) {
        joined.judged |= pass->rules[i]->judged;
        joined.followed |= pass->rules[i]->followed;
    }
    return joined;
}

static void remove_nops(Arena *scratch, void *context) {
    PassRun *run = context;
    run->changed = remove_redundant_nops(run->graph, run->order, run->detour_steps, scratch);
}

static void remove_edges(Arena *scratch, void *context) {
    PassRun *run = context;
    EdgeList implied = find_implied_edges(run->graph, run->order, rule_of(run->pass), scratch);
    VEC_EACH (edge, implied)
        control_remove_edge(run->graph, *edge);
    run->changed = implied.count > 0;
}

/* Each step leaves nothing for itself to do, so it runs again only if the other changed something.
 * NOPs go first: the edges that they leave behind then need no second search.
 *
 * A NOP may go only once an edge left by the one before it is found to be implied, and a row of
 * such NOPs would take a round each. So NOP removal looks for detours itself, further in each
 * round. */
static void run_to_fixed_point(Arena *scratch, void *context) {
    PassRun *run = context;
    run->order = control_order(run->graph, scratch);
    if (run->pass->removes_nops)
        arena_with_scratch(run->graph->arena, remove_nops, run);
    if (!run->pass->rules[0])
        return;
    do {
        arena_with_scratch(run->graph->arena, remove_edges, run);
        if (!run->changed || !run->pass->removes_nops)
            return;
        run->detour_steps = MIN(4 * run->detour_steps + 64, UINT32_MAX);
        arena_with_scratch(run->graph->arena, remove_nops, run);
    } while (run->changed);
}

void simplify_run_pass(ControlGraph *graph, const char *name) {
    PassRun run = {.graph = graph, .pass = pass_named(name, graph->arena)};
    arena_with_scratch(graph->arena, run_to_fixed_point, &run);
}

void simplify(ControlGraph *graph) {
    simplify_run_pass(graph, "simplify");
}

EdgeList simplify_list_edges(const ControlGraph *graph, const char *name, Arena *arena) {
    const SimplifyPass *pass = pass_named(name, arena);
    if (!pass->rules[0])
        arena_fail(arena, HEDDLE_INVALID, "%s removes nodes, and has no edges to list", name);
    return find_implied_edges(graph, control_order(graph, arena), rule_of(pass), arena);
}
