/* No method is known that reduces every graph in linear time. This one is exact on all, takes
 * linear memory, and combines two ways to settle arcs whose weaknesses do not meet in kernels:
 *
 * - A sweep settles the arcs of 64 vertices at once, by carrying a bit for each as far as those
 *   arcs go. It is cheap while arcs are short or reach few vertices.
 * - Retiring a path settles, in a few passes over the graph, every arc that touches the path or
 *   that a detour over it implies, however long. Later work then ignores the path.
 *
 * Once the sweeps prove costly, they take turns with retiring the heaviest path. So a graph
 * whose long arcs run along a bounded number of paths takes linear time. The worst case is
 * vertices x arcs / 64. */
#include "transforms/transitive_reduction.h"

#include "support/integers.h"

#include <string.h>

/* Short arcs alone keep the sweeps within a few passes over the graph. */
enum { WORD_BITS = 64, PASSES_BEFORE_RETIRING = 4 };

/* An arc in its start's list. */
typedef struct {
    uint32_t to;
    uint32_t open_edge; /* 0 once it is settled */
} Link;

typedef struct {
    uint32_t first, end; /* its links; implied ones and those of retired vertices are dropped */
    uint32_t depth;      /* arcs on the longest path to it */
} Vertex;

/* The sources of this sweep that reach a vertex by at least one arc, and by at least two. */
typedef struct {
    uint64_t by_one, by_two;
} Sources;

/* How a vertex lies to the path being retired. Index n counts only ways of at least n arcs. */
typedef struct {
    uint32_t first_reached[3]; /* earliest vertex of the path that it reaches, or UINT32_MAX */
    uint32_t last_reaching[3]; /* 1 + the latest one that reaches it, or 0 */
} PathContact;

typedef struct {
    Arena *arena;
    uint32_t vertex_count;
    Vertex *vertices;
    Link *links;
    bool *implied;

    Sources *sources;
    uint64_t *waiting, *waiting_words; /* a bit for each vertex to visit, and for each such word */
    uint32_t *visited;
    uint64_t sweep_steps, sweep_step_budget;

    PathContact *contacts;
    uint32_t *path_weight;
} Reduction;

/* Takes sources in falling order; the bounds cover the ends of their open arcs. */
typedef struct {
    uint32_t source[WORD_BITS], count;
    uint32_t last_vertex, last_depth;
} Sweep;

#define EACH_LINK(link, reduction, vertex)                                          \
    for (Link *link = (reduction)->links + (reduction)->vertices[vertex].first,     \
              *link##_end = (reduction)->links + (reduction)->vertices[vertex].end; \
         link < link##_end; link++)

static void group_by_start(Reduction *reduction, const Arc *arcs, uint32_t arc_count) {
    Vertex *vertices = reduction->vertices;
    for (uint32_t i = 0; i < arc_count; i++)
        vertices[arcs[i].from].end++;
    for (uint32_t vertex = 0, first = 0; vertex < reduction->vertex_count; vertex++) {
        uint32_t count = vertices[vertex].end;
        vertices[vertex].first = vertices[vertex].end = first;
        first += count;
    }
    for (uint32_t i = 0; i < arc_count; i++)
        reduction->links[vertices[arcs[i].from].end++] = (Link){arcs[i].to, arcs[i].edge};
}

static void drop_repeats_and_find_depths(Reduction *reduction) {
    uint32_t *last_start = reduction->visited; /* plus one */
    for (uint32_t from = 0; from < reduction->vertex_count; from++) {
        Vertex *vertex = &reduction->vertices[from];
        uint32_t kept = vertex->first;
        EACH_LINK (link, reduction, from) {
            if (last_start[link->to] == from + 1) {
                reduction->implied[link->open_edge] = true;
                continue;
            }
            last_start[link->to] = from + 1;
            uint32_t *depth = &reduction->vertices[link->to].depth;
            *depth = MAX(*depth, vertex->depth + 1);
            reduction->links[kept++] = *link;
        }
        vertex->end = kept;
    }
}

/* A detour needs another way out, and room for a vertex between the two depths. */
static void enlist_if_open(Reduction *reduction, Sweep *sweep, uint32_t from) {
    const Vertex *vertex = &reduction->vertices[from];
    if (vertex->end - vertex->first < 2)
        return;
    bool open = false;
    EACH_LINK (link, reduction, from) {
        uint32_t depth = reduction->vertices[link->to].depth;
        if (link->open_edge && depth > vertex->depth + 1) {
            open = true;
            sweep->last_vertex = MAX(sweep->last_vertex, link->to);
            sweep->last_depth = MAX(sweep->last_depth, depth);
        }
    }
    if (open)
        sweep->source[sweep->count++] = from;
}

static uint64_t bit_of(uint32_t index) {
    return 1ULL << (index % WORD_BITS);
}

static void pass_on(Reduction *reduction, const Sweep *sweep, uint32_t from, Sources passed) {
    reduction->sweep_steps += 1 + reduction->vertices[from].end - reduction->vertices[from].first;
    EACH_LINK (link, reduction, from) {
        if (link->to > sweep->last_vertex)
            continue;
        reduction->sources[link->to].by_one |= passed.by_one;
        reduction->sources[link->to].by_two |= passed.by_two;
        reduction->waiting[link->to / WORD_BITS] |= bit_of(link->to);
        reduction->waiting_words[link->to / WORD_BITS / WORD_BITS] |= bit_of(link->to / WORD_BITS);
    }
}

/* Visits the waiting vertices in rising order, and returns how many there were. */
static uint32_t spread(Reduction *reduction, const Sweep *sweep) {
    uint32_t count = 0, last_group = sweep->last_vertex / WORD_BITS / WORD_BITS;
    for (uint32_t group = sweep->source[sweep->count - 1] / WORD_BITS / WORD_BITS;
         group <= last_group; group++) {
        uint64_t *words = &reduction->waiting_words[group];
        while (*words) {
            uint32_t word = group * WORD_BITS + __builtin_ctzll(*words);
            while (reduction->waiting[word]) {
                uint32_t vertex = word * WORD_BITS + __builtin_ctzll(reduction->waiting[word]);
                reduction->waiting[word] &= ~bit_of(vertex);
                reduction->visited[count++] = vertex;
                uint64_t reached = reduction->sources[vertex].by_one;
                if (reduction->vertices[vertex].depth < sweep->last_depth)
                    pass_on(reduction, sweep, vertex, (Sources){reached, reached});
            }
            *words &= ~bit_of(word);
        }
    }
    return count;
}

static void run_sweep(Reduction *reduction, const Sweep *sweep) {
    for (uint32_t i = 0; i < sweep->count; i++)
        pass_on(reduction, sweep, sweep->source[i], (Sources){.by_one = bit_of(i)});
    uint32_t visited_count = spread(reduction, sweep);
    for (uint32_t i = 0; i < sweep->count; i++) {
        Vertex *vertex = &reduction->vertices[sweep->source[i]];
        uint32_t kept = vertex->first;
        EACH_LINK (link, reduction, sweep->source[i]) {
            bool implied = reduction->sources[link->to].by_two & bit_of(i);
            reduction->implied[link->open_edge] = implied;
            reduction->links[kept] = (Link){.to = link->to};
            kept += !implied;
        }
        vertex->end = kept;
    }
    for (uint32_t i = 0; i < visited_count; i++)
        reduction->sources[reduction->visited[i]] = (Sources){0};
}

/* Marks the path that has the most arcs at its vertices as reaching itself. */
static void choose_path(Reduction *reduction) {
    uint32_t *weight = reduction->path_weight, *next = reduction->visited, start = 0;
    memset(weight, 0, reduction->vertex_count * sizeof *weight);
    for (uint32_t from = 0; from < reduction->vertex_count; from++)
        EACH_LINK (link, reduction, from)
            weight[from]++, weight[link->to]++;
    for (uint32_t from = reduction->vertex_count, heaviest = 0; from-- > 0;) {
        uint32_t onward = 0;
        next[from] = UINT32_MAX;
        EACH_LINK (link, reduction, from)
            if (weight[link->to] > onward)
                onward = weight[link->to], next[from] = link->to;
        weight[from] += onward;
        if (weight[from] > heaviest)
            heaviest = weight[from], start = from;
        reduction->contacts[from] =
            (PathContact){.first_reached = {UINT32_MAX, UINT32_MAX, UINT32_MAX}};
    }
    for (uint32_t vertex = start; vertex != UINT32_MAX; vertex = next[vertex]) {
        reduction->contacts[vertex].first_reached[0] = vertex;
        reduction->contacts[vertex].last_reaching[0] = vertex + 1;
    }
}

static void find_contacts(Reduction *reduction) {
    PathContact *contacts = reduction->contacts;
    for (uint32_t from = 0; from < reduction->vertex_count; from++) {
        uint32_t *before = contacts[from].last_reaching;
        before[0] = MAX(before[0], before[1]);
        EACH_LINK (link, reduction, from) {
            uint32_t *after = contacts[link->to].last_reaching;
            after[1] = MAX(after[1], before[0]);
            after[2] = MAX(after[2], before[1]);
        }
    }
    for (uint32_t from = reduction->vertex_count; from-- > 0;) {
        uint32_t *before = contacts[from].first_reached;
        EACH_LINK (link, reduction, from) {
            const uint32_t *after = contacts[link->to].first_reached;
            before[1] = MIN(before[1], after[0]);
            before[2] = MIN(before[2], after[1]);
        }
        before[0] = MIN(before[0], before[1]);
    }
}

/* Is there a way of at least two arcs that touches the path? */
static bool has_detour(const PathContact *from, const PathContact *to) {
    return from->first_reached[0] < to->last_reaching[2] ||
           from->first_reached[1] < to->last_reaching[1] ||
           from->first_reached[2] < to->last_reaching[0];
}

static void retire_heaviest_path(Reduction *reduction) {
    if (!reduction->contacts) {
        reduction->contacts = arena_new(reduction->arena, PathContact, reduction->vertex_count);
        reduction->path_weight = arena_new(reduction->arena, uint32_t, reduction->vertex_count);
    }
    choose_path(reduction);
    find_contacts(reduction);
    const PathContact *contacts = reduction->contacts;
    uint64_t size = reduction->vertex_count;
    for (uint32_t from = 0; from < reduction->vertex_count; from++) {
        Vertex *vertex = &reduction->vertices[from];
        uint32_t kept = vertex->first;
        EACH_LINK (link, reduction, from) {
            if (has_detour(&contacts[from], &contacts[link->to]))
                reduction->implied[link->open_edge] = true;
            else if (contacts[from].first_reached[0] != from &&
                     contacts[link->to].first_reached[0] != link->to)
                reduction->links[kept++] = *link;
        }
        vertex->end = kept;
        size += kept - vertex->first;
    }
    reduction->sweep_step_budget = reduction->sweep_steps + size;
}

void find_implied_arcs(Arena *arena, uint32_t vertex_count, const Arc *arcs, uint32_t arc_count,
                       bool *implied) {
    if (arc_count == 0)
        return;
    uint32_t word_count = vertex_count / WORD_BITS + 1;
    Reduction reduction = {.arena = arena,
                           .vertex_count = vertex_count,
                           .vertices = arena_new(arena, Vertex, vertex_count),
                           .links = arena_new(arena, Link, arc_count),
                           .sources = arena_new(arena, Sources, vertex_count),
                           .waiting = arena_new(arena, uint64_t, word_count),
                           .waiting_words = arena_new(arena, uint64_t, word_count / WORD_BITS + 1),
                           .visited = arena_new(arena, uint32_t, vertex_count),
                           .sweep_step_budget =
                               PASSES_BEFORE_RETIRING * ((uint64_t)vertex_count + arc_count)};
    reduction.implied = implied;
    group_by_start(&reduction, arcs, arc_count);
    drop_repeats_and_find_depths(&reduction);

    /* Last vertices first, so that a sweep crosses only arcs that are needed. */
    for (uint32_t vertex = vertex_count; vertex > 0;) {
        if (reduction.sweep_steps > reduction.sweep_step_budget)
            retire_heaviest_path(&reduction);
        Sweep sweep = {0};
        while (vertex > 0 && sweep.count < WORD_BITS)
            enlist_if_open(&reduction, &sweep, --vertex);
        if (sweep.count)
            run_sweep(&reduction, &sweep);
    }
}
