/* Dumping, judging and using schedules of our own loops. The loops change with the compiler, so
 * each test edits a fresh dump. */
#include "runtime/context.h"
#include "support/integers.h"
#include "tests/runtime/cache/temporary_folder.h"
#include "tests/runtime/requests.h"
#include "tests/schedules/draft.h"

TestSuite(custom, .init = make_temporary_folder, .fini = remove_temporary_folder);

#define BF16 "-m 64 -n 64 -k 256 --transA T -r bf16_r --d_type f32_r"
#define SMALL BF16 " --tile 64x64x64 --waves 2x2 --mfma 16 --stages 3"

static const char *saved(const Draft *draft) {
    const char *path = in_temporary_folder("draft.yaml");
    write_file(path, draft_text(draft));
    return path;
}

static const HeddleScheduleReport *expect_verdict(const Draft *draft, const char *verdict) {
    const HeddleScheduleReport *report = judged(draft_text(draft));
    cr_assert(report, "%s", heddle_error_message());
    cr_assert_str_eq(report->verdict, verdict, "%s\n%s", report->message, report->picture);
    return report;
}

static HeddleGemm gemm_of(const Request *request) {
    HeddleGemm gemm;
    assert_ok(request_gemm(request, &gemm));
    return gemm;
}

Test(custom, a_dump_compiles_to_the_same_code) {
    static const char *const kernels[] = {
        "-k 512 --transA T -r bf16_r --tile 256x256x64",
        "-k 512 --transB T -r f16_r --tile 256x128x64 --waves 4x2 --mfma 32",
        "-k 333 -r f16_r --tile 128x128x64 --alignment 2",
        "-k 512 --transA T -r f32_r --compute_type xf32_r --tile 128x128x32",
        "-k 512 -r f64_r --compute_type f64_r",
        "-k 777 --transA T --a_type f8_r --b_type bf8_r --batch_count 3",
        "-k 2048 --transA T --a_type f4_r --b_type f4_r --scaleA 3 --scaleB 3 --tile 256x256x256",
        "-k 2048 --transA T --a_type f6_r --b_type f8_r --scaleA 1001 --scaleB 1001",
        "-k 4096 --transA T -r bf16_r --tile 64x64x64 --split-k 4",
        "-k 512 --transA T -r bf16_r --tile 16x16x64",
        "-k 512 --transA T -r bf16_r --tile 64x64x64 --lda 100000000"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        const Request *request = request_of("-m 256 -n 256 %s", kernels[i]);
        HeddleGemm gemm = gemm_of(request);
        const char *path = in_temporary_folder("dump.yaml");
        char *text;
        assert_ok(heddle_schedule_dump(draft_context(), &gemm, &request->config, &text));
        write_file(path, text);
        char *own = assembly_of(request, NULL), *again = assembly_of(request, path);
        cr_expect(strcmp(own, again) == 0, "%s", kernels[i]);
        free(own), free(again), free(text);
    }
}

/* The mnemonics of the first loop that has MFMAs. Free them. */
static char *loop_mnemonics(char *assembly) {
    const char *line = strstr(assembly, "v_mfma");
    while (strncmp(line - 3, "\n.L", 3) != 0)
        line--;
    char *out = assembly;
    while (strncmp(line = strchr(line, '\n') + 1, "s_cbranch", 9) != 0) {
        size_t length = strcspn(line, " \n");
        out = (char *)memmove(out, line, length) + length;
        *out++ = ' ';
    }
    *out = '\0';
    return assembly;
}

Test(custom, address_arithmetic_stays_where_nothing_moves) {
    const Request *request = request_of(BF16 " --tile 128x128x64");
    Draft *draft = draft_dump(request);
    draft->path_count = 2;
    char *own = loop_mnemonics(assembly_of(request, NULL));
    char *first_path = loop_mnemonics(assembly_of(request, saved(draft)));
    cr_expect_str_eq(first_path, own);
    free(own), free(first_path);
}

static void append(char text[DRAFT_TEXT_BYTES], const char *more) {
    size_t used = strlen(text);
    (void)snprintf(text + used, DRAFT_TEXT_BYTES - used, "%s", more);
}

/* Gives the slots before the last an order of their own, which moving a stream does not change. */
static void pin_early_slots(Draft *draft) {
    char words[64];
    if (!*draft->slot_orders)
        append(draft->slot_orders, "slotOrder:\n");
    for (int slot = -1; slot < draft->mfma_count - 1; slot++) {
        (void)snprintf(words, sizeof words, "  %d: [", slot);
        if (strstr(draft->slot_orders, words))
            continue;
        append(draft->slot_orders, words);
        for (int i = 0; i < draft->stream_count; i++) {
            (void)snprintf(words, sizeof words, "%s*16,", draft->streams[i].name);
            append(draft->slot_orders, words);
        }
        append(draft->slot_orders, "]\n");
    }
}

Test(custom, a_wait_counts_a_read_of_its_slot_only_if_sync_is_listed_last) {
    const Request *request = request_of(BF16 " --tile 128x128x64 --mfma 16 --stages 3");
    Draft *draft = draft_dump(request);
    DraftStream *syncs = draft_stream(draft, "SYNC");
    int last = draft->mfma_count - 1;
    /* Every read for the next iteration shares the last slot with the only wait before the MFMAs.
     */
    for (int side = 0; side < 2; side++) {
        DraftStream *reads = draft_stream(draft, side ? "LRB1" : "LRA1");
        for (int i = 0; i < reads->count; i++)
            reads->slots[0][i] = last;
    }
    for (int i = syncs->count; i-- > 0;)
        if (syncs->slots[0][i] == -1)
            draft_remove_sync(draft, i);
    draft_add_sync(draft, last, (DraftSync){.dscnt = 0, .vlcnt = NO_COUNT});
    pin_early_slots(draft);
    expect_verdict(draft, "valid");
    assert_ok(run_scheduled(request, saved(draft)));

    draft_move_stream(draft, draft->stream_count - 1, 0);
    const HeddleScheduleReport *report = expect_verdict(draft, "waited_too_late");
    cr_expect(strncmp(report->subject.stream, "LR", 2) == 0 && report->subject.slot == last);
}

Test(custom, a_loose_count_names_the_read) {
    Draft *draft = draft_dump(request_of(SMALL));
    DraftSync *wait = draft->syncs;
    while (wait->vlcnt == NO_COUNT)
        wait++;
    wait->vlcnt++;
    const HeddleScheduleReport *report = expect_verdict(draft, "waited_too_late");
    cr_expect(strncmp(report->subject.stream, "GR", 2) == 0, "%s", report->message);
    cr_expect(strncmp(report->other.stream, "LR", 2) == 0, "%s", report->message);
    cr_expect(strstr(report->picture, ">>GR"), "%s", report->picture);

    HeddleKernel *kernel;
    HeddleGemm gemm = gemm_of(request_of(SMALL));
    cr_expect_eq(heddle_prepare_scheduled(draft_context(), &gemm, NULL, saved(draft), &kernel),
                 HEDDLE_FINDING);
    cr_expect(!kernel && strstr(heddle_error_message(), "draft.yaml:"));
}

/* The first iteration has no earlier one, whose last wait would complete the prologue's loads. */
Test(custom, a_wait_may_move_to_the_iteration_before) {
    const Request *request = request_of(BF16 " --tile 128x128x64 --mfma 16 --stages 3");
    Draft *draft = draft_dump(request);
    for (int i = 0; i < draft_stream(draft, "SYNC")->count; i++)
        draft->syncs[i].vlcnt = NO_COUNT;
    draft_add_sync(draft, draft->mfma_count - 1, (DraftSync){.dscnt = 0, .vlcnt = 0});
    assert_ok(run_scheduled(request, saved(draft)));
}

static int first_barrier(const Draft *draft) {
    int index = 0;
    while (!draft->syncs[index].is_barrier)
        index++;
    return index;
}

Test(custom, lds_needs_its_barrier_and_m0_its_pair) {
    Draft *draft = draft_dump(request_of(SMALL));
    draft->syncs[first_barrier(draft)] = (DraftSync){false, NO_COUNT, NO_COUNT};
    expect_verdict(draft, "missing_barrier");

    draft = draft_dump(request_of(SMALL));
    DraftStream *loads = draft_stream(draft, "GRA");
    loads->slots[0][2] = -1;
    expect_verdict(draft, "wrong_interleaving");
}

static void expect_message(const char *text, const char *key, const char *words) {
    int line = 1;
    char place[32];
    for (const char *at = text; at < strstr(text, key); at++)
        line += *at == '\n';
    (void)snprintf(place, sizeof place, "<text>:%d: ", line);
    cr_assert(!judged(text), "%s", words);
    const char *message = heddle_error_message();
    cr_expect(strstr(message, place) == message && strstr(message, words), "%s, not %s%s", message,
              place, words);
}

Test(custom, a_malformed_file_gets_its_line) {
    static Draft draft;
    const Draft *dumped = draft_dump(request_of(SMALL));
    draft = *dumped;
    draft_stream(&draft, "LRB1")->count--;
    expect_message(draft_text(&draft), "LRB1:", "LRB1 has 2 entries, but");
    draft = *dumped;
    draft_stream(&draft, "GRA")->slots[0][1] = draft.mfma_count;
    expect_message(draft_text(&draft), "GRA:", "a slot of GRA");
    draft = *dumped;
    draft.reorder[1] = 0;
    expect_message(draft_text(&draft), "mfmaReorder", "no permutation");
    draft = *dumped;
    draft.mfma_count--;
    expect_message(draft_text(&draft), "numMfma", "the kernel's loop has 8 MFMAs");
    draft = *dumped;
    draft.streams[draft.stream_count++] = (DraftStream){"LRC0", .count = 1};
    expect_message(draft_text(&draft), "LRC0", "no stream LRC0");
    draft = *dumped;
    strcpy(draft.slot_orders, "slotOrder: {1: [GRA*0]}");
    expect_message(draft_text(&draft), "slotOrder", "count must be");
    draft = *dumped;
    *strchr(strstr(draft.head, "version"), '2') = '3';
    expect_message(draft_text(&draft), "version", "version 3");
}

/* Overwrites the first digit after `after` in the stream's row of `instructions`. */
static void expect_bad_row(const char *stream, const char *after, char digit, const char *words) {
    Draft *draft = draft_dump(request_of(SMALL));
    char row[64];
    (void)snprintf(row, sizeof row, "stream: %s,", stream);
    strstr(strstr(draft->head, row), after)[strlen(after)] = digit;
    expect_message(draft_text(draft), row, words);
}

Test(custom, impossible_instructions_get_their_line) {
    expect_bad_row("LRA1", "numbers: [", '9', "LRA1[0] has number 9, but LRA has 0 to 3");
    expect_bad_row("LRA1", ", numbers: [0, ", '0', "LRA1[1] has number 0, as LRA1[0] has");
    expect_bad_row("GRA", "distances: [", '1', "parts of one operation");
    Draft *draft = draft_dump(request_of(SMALL));
    *draft->slot_orders = '\0';
    strstr(draft->head, "LRA1")[3] = '2';
    expect_message(draft_text(draft), "LRA2", "optSchedule lacks LRA2");
    draft_stream(draft, "LRA1")->name[3] = '2';
    expect_message(draft_text(draft), "LRA2", "written 0 or 1 steps ahead of its reader");
}

Test(custom, nops_and_priorities_are_issued) {
    Draft *draft = draft_dump(request_of(SMALL));
    draft->streams[draft->stream_count++] = (DraftStream){"SNOP", .count = 1, .slots = {{-1}}};
    draft->streams[draft->stream_count++] = (DraftStream){"PRIO", .count = 1, .slots = {{-1}}};
    append(draft->slot_orders, "snopCode: [13]\nprioCode: [2]\n");
    char *assembly = assembly_of(request_of(SMALL), saved(draft));
    cr_expect(strstr(assembly, "s_nop 13\ns_setprio 2\n"));
    assert_ok(run_scheduled(request_of(SMALL), saved(draft)));
    free(assembly);
}

Test(custom, a_void_slot_order_is_noted) {
    Draft *draft = draft_dump(request_of(SMALL));
    draft->streams[draft->stream_count++] = (DraftStream){"PRIO", .count = 1, .slots = {{-1}}};
    (void)snprintf(draft->slot_orders, DRAFT_TEXT_BYTES, "prioCode: [1]\nslotOrder: {-1: [GRA]}");
    const HeddleScheduleReport *report = judged(draft_text(draft));
    cr_expect(report && report->note_count == 1 && strstr(report->notes[0], "slot -1"));
}

Test(custom, a_file_for_another_kernel_is_refused) {
    static const char *const others[][2] = {
        {BF16 " --tile 128x64x64", "its tile_m is 64, not 128"},
        {BF16 " --stages 2", "its stages is 3, not 2"},
        {BF16 " --transB T", "TN, block scales none and none, not for"},
        {"-m 64 -n 64 -k 256 --transA T -r f16_r", "not for gfx950 f16"},
        {BF16 " --alignment 2", "draft.yaml:"}};
    const char *path = saved(draft_dump(request_of(SMALL)));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        expect_failure(run_scheduled(request_of("%s", others[i][0]), path), others[i][1]);
    expect_failure(run_scheduled(request_of(SMALL), "examples/tensilelite_schedule.yaml"),
                   "TensileLite's loop");
    assert_ok(run_scheduled(request_of(BF16 " -m 100 --beta 1 --activation_type relu"), path));
}

static const char *schedule_chosen(HeddleContext *context, const char *options) {
    const Request *request = request_of("%s", options);
    HeddleGemm gemm = gemm_of(request);
    Selection selection;
    assert_ok(context_select(context, &gemm, &request->config, &selection));
    return selection.summary.schedule;
}

Test(custom, a_folder_is_matched_by_tile_types_and_transposes) {
    HeddleContext *context = draft_context();
    expect_failure(heddle_load_schedules(context, temporary_folder), "no .yaml file");
    cr_assert_null(schedule_chosen(context, BF16));
    Draft *draft = draft_dump(request_of(BF16));
    write_file(in_temporary_folder("selected.yaml"), draft_text(draft));
    draft = draft_dump(request_of(BF16 " --tile 128x64x64 --stages 4"));
    write_file(in_temporary_folder("other.yml"), draft_text(draft));

    draft_stream(draft, "LRA1")->slots[0][0] = -1;
    const char *invalid = saved(draft);
    cr_expect_eq(heddle_load_schedules(context, temporary_folder), HEDDLE_FINDING);
    cr_expect_null(schedule_chosen(context, BF16));
    cr_assert_eq(remove(invalid), 0);

    assert_ok(heddle_load_schedules(context, temporary_folder));
    cr_expect(strstr(schedule_chosen(context, BF16), "selected.yaml"));
    cr_expect(strstr(schedule_chosen(context, BF16 " -m 500 --tile 128x64x64"), "other.yml"));
    cr_expect_null(schedule_chosen(context, BF16 " --tile 128x64x64 --stages 2"));
    cr_expect_null(schedule_chosen(context, BF16 " --tile 128x64x64 --transB T"));
    cr_expect_null(schedule_chosen(context, BF16 " --tile 128x64x64 --alignment 2"));
    cr_expect_null(schedule_chosen(context, BF16 " --tile 64x128x64"));

    saved(draft_dump(request_of(BF16)));
    expect_failure(heddle_load_schedules(context, temporary_folder), "for the same kernel");
}

static HeddleStatistics prepare_each(const Draft *drafts, int count) {
    char cache[256];
    (void)snprintf(cache, sizeof cache, "%s", in_temporary_folder("cache"));
    HeddleContext *context = context_with("emu", (HeddleOptions){.cache_folder = cache});
    const Request *request = request_of(SMALL);
    HeddleGemm gemm = gemm_of(request);
    for (int i = 0; i < 2 * (count + 1); i++) {
        HeddleKernel *kernel;
        const char *path = i / 2 < count ? saved(&drafts[i / 2]) : NULL;
        assert_ok(heddle_prepare_scheduled(context, &gemm, &request->config, path, &kernel));
        heddle_release(kernel);
    }
    HeddleStatistics statistics = statistics_of(context);
    heddle_context_destroy(context);
    return statistics;
}

Test(custom, both_caches_tell_schedules_apart) {
    static Draft drafts[3];
    for (int i = 0; i < 3; i++) {
        drafts[i] = *draft_dump(request_of(SMALL));
        drafts[i].path_count = 2 + i;
    }
    cr_expect_eq(prepare_each(drafts, 2).kernels_compiled, 3);
    HeddleStatistics later = prepare_each(drafts, 3);
    cr_expect(later.kernels_read_from_disk == 3 && later.kernels_compiled == 1);
}

Test(custom, the_examples_are_valid_and_give_right_results) {
    static const char *const examples[] = {"-r bf16_r --tile 256x256x64",
                                           "-r f32_r --compute_type xf32_r --tile 128x128x32"};
    cr_assert_eq(heddle_load_schedules(draft_context(), "examples/schedules"), HEDDLE_OK,
                 "%s\nIf the loop has changed, run examples/schedules/regenerate.py",
                 heddle_error_message());
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        char options[128];
        (void)snprintf(options, sizeof options, "-m 128 -n 128 -k 256 --transA T %s", examples[i]);
        cr_expect(schedule_chosen(draft_context(), options));
        assert_ok(run_scheduled(request_of("%s", options), NULL));
    }
}
