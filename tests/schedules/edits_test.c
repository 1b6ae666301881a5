/* Seeded walks of random edits. An edit that the validator accepts is run and kept, so a walk ends
 * far from the compiler's own loop. EDIT_SEED and EDIT_COUNT give other walks. */
#include "support/integers.h"
#include "support/random.h"
#include "tests/runtime/cache/temporary_folder.h"
#include "tests/schedules/draft.h"

TestSuite(edits, .init = make_temporary_folder, .fini = remove_temporary_folder);

static Random dice;

static int roll(int least, int most) {
    return (int)random_between(&dice, least, most);
}

/* A few entries in a row, on one path or on all. */
static void move_entries(Draft *draft) {
    DraftStream *stream = &draft->streams[roll(0, draft->stream_count - 1)];
    int reach = roll(0, 3) ? 2 : draft->mfma_count / 2, by = roll(1, reach) * (roll(0, 1) * 2 - 1);
    int first = roll(0, stream->count - 1), end = first + roll(1, 3);
    int only = roll(-1, draft->path_count - 1);
    for (int i = first; i < MIN(end, stream->count); i++)
        for (int path = 0; path < MAX_CODE_PATHS; path++)
            if (only < 0 || path == only)
                stream->slots[path][i] =
                    MIN(MAX(stream->slots[path][i] + by, -1), draft->mfma_count - 1);
}

static void change_count(Draft *draft) {
    DraftSync *sync = &draft->syncs[roll(0, draft_stream(draft, "SYNC")->count - 1)];
    int *count = sync->vlcnt != NO_COUNT && roll(0, 3) ? &sync->vlcnt : &sync->dscnt;
    int by = roll(-2, 3);
    *count = MAX(*count + by, 0);
}

static void swap_mfmas(Draft *draft) {
    int a = roll(0, draft->mfma_count - 2), b = a + roll(1, 4);
    int *other = &draft->reorder[MIN(b, draft->mfma_count - 1)], mfma = *other;
    *other = draft->reorder[a];
    draft->reorder[a] = mfma;
}

static void add_sync(Draft *draft) {
    int slot = roll(-1, draft->mfma_count - 1), dscnt = roll(NO_COUNT, 3);
    draft_add_sync(draft, slot, (DraftSync){false, dscnt, roll(0, 1) ? NO_COUNT : roll(0, 12)});
    if (roll(0, 1))
        draft_add_sync(draft, slot, (DraftSync){.is_barrier = true});
}

static void edit(Draft *draft) {
    int kind = roll(0, 19), streams = draft->stream_count, from = roll(0, streams - 1);
    if (kind < 10)
        move_entries(draft);
    else if (kind < 13)
        change_count(draft);
    else if (kind < 15)
        swap_mfmas(draft);
    else if (kind < 16)
        add_sync(draft);
    else if (kind < 18)
        draft_remove_sync(draft, roll(0, draft_stream(draft, "SYNC")->count - 1));
    else
        draft_move_stream(draft, from, roll(0, streams - 1));
}

static int count_between(const char *from, const char *to, const char *word) {
    int count = 0;
    for (from = strstr(from, word); from && from < to; from = strstr(from + 1, word))
        count++;
    return count;
}

/* The loops hold the file's waits, and no others. */
static void expect_only_its_waits(const Request *request, Draft *draft, const char *path) {
    char *assembly = assembly_of(request, path);
    const char *start = strstr(assembly, "v_mfma"), *end = start;
    while (strncmp(start, "\n.L", 3) != 0)
        start--;
    /* A later loop that reads no LDS is not the main one. */
    for (const char *read = end; read; read = strstr(read + 1, "ds_read"))
        end = read;
    int waits = 0;
    for (int i = 0; i < draft_stream(draft, "SYNC")->count; i++)
        waits += !draft->syncs[i].is_barrier &&
                 (draft->syncs[i].dscnt != NO_COUNT || draft->syncs[i].vlcnt != NO_COUNT);
    cr_assert_eq(count_between(start, strstr(end, "s_cbranch"), "s_waitcnt"),
                 waits * draft->path_count, "%s\n%s", draft_text(draft), start);
    free(assembly);
}

static void walk(const char *options) {
    static Draft trial;
    const Request *request = request_of("%s", options);
    const char *path = in_temporary_folder("edited.yaml");
    Draft *draft = draft_dump(request);
    int count = test_setting("EDIT_COUNT", 100), accepted = 0, refused = 0;
    dice.state = (uint64_t)test_setting("EDIT_SEED", 1) << 32 | strlen(options);
    for (int i = 0; i < count; i++) {
        if (i == count / 2)
            draft->path_count = roll(2, MAX_CODE_PATHS);
        trial = *draft;
        edit(&trial);
        const char *text = draft_text(&trial);
        const HeddleScheduleReport *report = judged(text);
        cr_assert(report, "%s\n%s", heddle_error_message(), text);
        if (strcmp(report->verdict, "valid") != 0) {
            cr_assert(report->subject.stream && report->other.stream && report->line > 0);
            refused++;
            continue;
        }
        write_file(path, text);
        cr_assert_eq(run_scheduled(request, path), HEDDLE_OK, "%s\n%s\n%s", heddle_error_message(),
                     options, text);
        expect_only_its_waits(request, &trial, path);
        *draft = trial;
        accepted++;
    }
    cr_log_info("%d accepted, %d refused: %s", accepted, refused, options);
    cr_expect(accepted >= count / 5 && refused >= count / 5, "%d accepted and %d refused", accepted,
              refused);
}

Test(edits, bf16) {
    walk("-m 128 -n 128 -k 448 --transA T -r bf16_r --d_type f32_r --tile 128x128x64");
}

Test(edits, eight_waves_and_two_stages) {
    walk("-m 128 -n 128 -k 320 --transB T -r f16_r --tile 128x128x64 --waves 4x2 --stages 2");
}

Test(edits, tf32_with_packs) {
    walk("-m 64 -n 64 -k 256 --transA T -r f32_r --compute_type xf32_r --tile 64x64x32 --stages 3");
}

Test(edits, block_scales) {
    walk("-m 128 -n 64 -k 1536 --transA T --a_type f4_r --b_type f4_r --d_type f32_r --scaleA 3 "
         "--scaleB 3 --tile 128x64x256 --stages 3");
}

Test(edits, through_registers) {
    walk("-m 61 -n 90 -k 333 -r f16_r --d_type f32_r --tile 64x128x64 --stages 2");
}

Test(edits, stream_k) {
    walk("-m 192 -n 64 -k 448 --transA T -r bf16_r --tile 64x64x64 --stages 3 --stream-k 2");
}

Test(edits, one_wave) {
    walk("-m 32 -n 32 -k 448 --transA T -r bf16_r --tile 32x32x64 --waves 1x1 --mfma 16");
}
