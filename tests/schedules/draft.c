#include "tests/schedules/draft.h"

#include "runtime/context.h"
#include "schedules/syncs.h"
#include "tests/runtime/requests.h"

#include <stdio.h>
#include <stdlib.h>

int test_setting(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

HeddleContext *draft_context(void) {
    static HeddleContext *context;
    if (!context)
        context = emulator_context();
    return context;
}

typedef struct {
    Arena arena;
    const char *text;
    Draft *draft;
} Reader;

static int count_of(const LoopOp *sync, Counter counter) {
    return sync->waits[counter].set ? (int)sync->waits[counter].left : NO_COUNT;
}

static void read_draft(void *context) {
    Reader *reader = context;
    Draft *draft = reader->draft;
    Yaml yaml = yaml_from_text(&reader->arena, "dump", reader->text, strlen(reader->text));
    CustomSchedule schedule = schedule_read(&yaml);
    *draft = (Draft){.path_count = 1,
                     .mfma_count = (int)schedule.mfma_count,
                     .stream_count = (int)schedule.streams.count - 1};
    cr_assert(draft->stream_count <= DRAFT_STREAMS && draft->mfma_count <= DRAFT_ENTRIES);
    for (int mfma = 0; mfma < draft->mfma_count; mfma++)
        draft->reorder[mfma] = mfma;
    for (int number = 0; number < draft->stream_count; number++) {
        const Stream *from = &schedule.streams.at[number + 1];
        DraftStream *to = &draft->streams[number];
        cr_assert(from->count <= DRAFT_ENTRIES);
        (void)snprintf(to->name, sizeof to->name, "%s", from->name);
        to->count = (int)from->count;
        for (int path = 0; path < MAX_CODE_PATHS; path++)
            memcpy(to->slots[path], schedule.slots[0] + from->first_op, from->count * sizeof(int));
    }
    LoopOp *ops = arena_new(&reader->arena, LoopOp, schedule.op_count);
    describe_syncs_and_nops(&schedule, ops);
    const Stream *syncs = schedule_stream(&schedule, "SYNC");
    for (uint32_t i = 0; i < syncs->count; i++) {
        const LoopOp *sync = &ops[syncs->first_op + i];
        draft->syncs[i] = (DraftSync){sync->is_barrier, count_of(sync, COUNTER_LDS),
                                      count_of(sync, COUNTER_GLOBAL)};
    }
}

Draft *draft_dump(const Request *request) {
    static Draft draft;
    HeddleGemm gemm;
    char *text;
    assert_ok(request_gemm(request, &gemm));
    assert_ok(heddle_schedule_dump(draft_context(), &gemm, &request->config, &text));
    Reader reader = {.text = text, .draft = &draft};
    assert_ok(arena_run(&reader.arena, read_draft, &reader));
    const char *orders = strstr(text, "slotOrder:");
    (void)snprintf(draft.head, sizeof draft.head, "%.*s",
                   (int)(strstr(text, "numCodePaths") - text), text);
    cr_assert_lt(snprintf(draft.slot_orders, sizeof draft.slot_orders, "%s", orders ? orders : ""),
                 DRAFT_TEXT_BYTES);
    arena_free(&reader.arena);
    free(text);
    return &draft;
}

DraftStream *draft_stream(Draft *draft, const char *name) {
    DraftStream *stream = draft->streams;
    while (strcmp(stream->name, name) != 0)
        cr_assert(++stream < draft->streams + draft->stream_count, "there is no %s", name);
    return stream;
}

void draft_add_sync(Draft *draft, int slot, DraftSync sync) {
    DraftStream *stream = draft_stream(draft, "SYNC");
    int at = stream->count++;
    for (; at > 0 && stream->slots[0][at - 1] > slot; at--) {
        draft->syncs[at] = draft->syncs[at - 1];
        for (int path = 0; path < MAX_CODE_PATHS; path++)
            stream->slots[path][at] = stream->slots[path][at - 1];
    }
    draft->syncs[at] = sync;
    for (int path = 0; path < MAX_CODE_PATHS; path++)
        stream->slots[path][at] = slot;
}

void draft_remove_sync(Draft *draft, int index) {
    DraftStream *stream = draft_stream(draft, "SYNC");
    for (stream->count--; index < stream->count; index++) {
        draft->syncs[index] = draft->syncs[index + 1];
        for (int path = 0; path < MAX_CODE_PATHS; path++)
            stream->slots[path][index] = stream->slots[path][index + 1];
    }
}

void draft_move_stream(Draft *draft, int from, int to) {
    DraftStream moved = draft->streams[from];
    for (int step = to > from ? 1 : -1; from != to; from += step)
        draft->streams[from] = draft->streams[from + step];
    draft->streams[to] = moved;
}

static void print_numbers(FILE *file, const int *numbers, int count) {
    (void)fputs("[", file);
    for (int i = 0; i < count; i++)
        (void)fprintf(file, "%s%d", i ? ", " : "", numbers[i]);
    (void)fputs("]", file);
}

const char *draft_text(const Draft *draft) {
    static char text[16 * DRAFT_TEXT_BYTES];
    FILE *file = fmemopen(text, sizeof text, "w");
    cr_assert(file);
    (void)fprintf(file, "%snumCodePaths: %d\nnumMfma: %d\nmfmaReorder: ", draft->head,
                  draft->path_count, draft->mfma_count);
    print_numbers(file, draft->reorder, draft->mfma_count);
    (void)fputs("\noptSchedule:\n", file);
    int sync_count = 0;
    for (const DraftStream *stream = draft->streams; stream < draft->streams + draft->stream_count;
         stream++) {
        (void)fprintf(file, "  %s: [", stream->name);
        for (int path = 0; path < draft->path_count; path++) {
            print_numbers(file, stream->slots[path], stream->count);
            (void)fputs(path + 1 < draft->path_count ? ", " : "]\n", file);
        }
        sync_count = strcmp(stream->name, "SYNC") == 0 ? stream->count : sync_count;
    }
    (void)fputs("syncCode:\n", file);
    for (const DraftSync *sync = draft->syncs; sync < draft->syncs + sync_count; sync++)
        (void)fprintf(file, sync->is_barrier ? "- barrier\n" : "- wait: {dscnt: %d, vlcnt: %d}\n",
                      sync->dscnt, sync->vlcnt);
    (void)fputs(draft->slot_orders, file);
    cr_assert_eq(fclose(file), 0);
    return text;
}

void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

const HeddleScheduleReport *judged(const char *text) {
    static HeddleScheduleReport *report;
    heddle_schedule_report_free(report);
    HeddleStatus status = heddle_schedule_check_text(text, strlen(text), &report);
    cr_assert_eq(report != NULL, status == HEDDLE_OK || status == HEDDLE_FINDING);
    return report;
}

char *assembly_of(const Request *request, const char *path) {
    HeddleContext *context = draft_context();
    HeddleGemm gemm;
    Selection selection;
    Compiled code;
    assert_ok(request_gemm(request, &gemm));
    assert_ok(path ? context_select_scheduled(context, &gemm, &request->config, path, &selection)
                   : context_select(context, &gemm, &request->config, &selection));
    CompileOptions options = {EMIT_ASSEMBLY, .schedules = context->schedules};
    assert_ok(compile_gemm(&selection.plan.launches[0].kernel, &options, &code));
    return code.bytes;
}

HeddleStatus run_scheduled(const Request *request, const char *path) {
    Request scheduled = *request;
    Verdict verdict;
    scheduled.schedule = path;
    return check_request(draft_context(), &scheduled, NULL, &verdict);
}
