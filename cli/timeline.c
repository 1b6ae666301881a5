/* A launch is a process, with a track for each wave and each matrix core of the modelled CU. */
#include "cli/command.h"
#include "cli/estimate_report.h"
#include "support/text.h"

#include <string.h>

enum { MATRIX_CORES = 4, MAX_TRACKS = 64 };

typedef struct {
    const PlanEstimate *estimate;
    Arena arena;
    Text text;
    const char *separator;
} Timeline;

/* Takes the event. They are written one by one, since a whole tree would take far more memory. */
static void add_event(Timeline *timeline, json_t *event) {
    char line[1024];
    size_t length =
        event ? json_dumpb(event, line, sizeof line, JSON_COMPACT | JSON_REAL_PRECISION(12)) : 0;
    json_decref(event);
    if (length == 0 || length > sizeof line)
        arena_fail(&timeline->arena, HEDDLE_NO_MEMORY, "cannot build the timeline");
    text_add(&timeline->text, timeline->separator);
    text_append(&timeline->text, line, length);
    timeline->separator = ",\n";
}

static void add_name(Timeline *timeline, const char *kind, int launch, int track,
                     const char *name) {
    add_event(timeline, json_pack("{ss ss si si s{ss}}", "ph", "M", "name", kind, "pid", launch,
                                  "tid", track, "args", "name", name));
}

/* The format counts in microseconds; a cycle is drawn as a nanosecond. */
static void add_slice(Timeline *timeline, int launch, int track, const HeddleTimelineEvent *event,
                      uint32_t cycles) {
    bool issues = event->stall == HEDDLE_STALL_NONE;
    const char *name = issues ? event->text : heddle_stall_name(event->stall);
    size_t length = issues ? strcspn(name, " ") : strlen(name);
    add_event(timeline,
              json_pack("{ss ss% si si sf sf s{sI so}}", "ph", "X", "name", name, length, "pid",
                        launch, "tid", track, "ts", (double)event->start_cycle / 1e3, "dur",
                        cycles / 1e3, "args", "address", (json_int_t)event->address, "instruction",
                        json_text(event->text)));
}

static void add_launch(Timeline *timeline, int number, const HeddleEstimate *launch) {
    Arena *arena = &timeline->arena;
    add_name(timeline, "process_name", number, 0,
             arena_printf(arena, "launch %d, modelled (1 ns is 1 cycle; long loops are cut short)",
                          number));
    for (int core = 0; core < MATRIX_CORES; core++)
        add_name(timeline, "thread_name", number, 1 + core,
                 arena_printf(arena, "matrix core %d", core));
    bool is_named[MAX_TRACKS] = {0};
    for (const HeddleTimelineEvent *event = launch->events;
         event < launch->events + launch->event_count; event++) {
        int track = 1 + MATRIX_CORES + event->wave;
        if (!is_named[track])
            add_name(timeline, "thread_name", number, track,
                     arena_printf(arena, "wave %d on SIMD %d", event->wave, event->simd));
        is_named[track] = true;
        add_slice(timeline, number, track, event, event->cycles);
        if (event->matrix_cycles)
            add_slice(timeline, number, 1 + event->simd, event, event->matrix_cycles);
    }
}

static void build_timeline(void *context) {
    Timeline *timeline = context;
    text_add(&timeline->text, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
    for (uint32_t i = 0; i < timeline->estimate->launch_count; i++)
        add_launch(timeline, (int)i + 1, &timeline->estimate->launches[i]);
    text_add(&timeline->text, "\n]}\n");
}

HeddleStatus write_timeline(const PlanEstimate *estimate, const char *path) {
    Timeline timeline = {.estimate = estimate, .separator = ""};
    timeline.text.arena = &timeline.arena;
    HeddleStatus status = arena_run(&timeline.arena, build_timeline, &timeline);
    if (status == HEDDLE_OK)
        status = write_output(path, timeline.text.chars.at, timeline.text.chars.count);
    arena_free(&timeline.arena);
    return status;
}
