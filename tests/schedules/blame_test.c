/* One entry of a dump is moved at random. If that is wrong, the verdict must be about that entry,
 * and its legal slots must be those in which the file is valid. */
#include "support/integers.h"
#include "support/random.h"
#include "tests/schedules/draft.h"

typedef struct {
    const char *stream; /* "MFMA" for one of those */
    int index, path;
} Moved;

static const HeddleScheduleReport *judged_at(const Draft *dump, Moved moved, int slot) {
    static Draft draft;
    draft = *dump;
    if (strcmp(moved.stream, "MFMA") != 0) {
        draft_stream(&draft, moved.stream)->slots[moved.path][moved.index] = slot;
    } else {
        for (int position = 0, next = 0; position < draft.mfma_count; position++) {
            next += next == moved.index;
            draft.reorder[position] = position == slot ? moved.index : next++;
        }
    }
    const HeddleScheduleReport *report = judged(draft_text(&draft));
    cr_assert(report, "%s", heddle_error_message());
    return report;
}

static bool is_valid(const HeddleScheduleReport *report) {
    return strcmp(report->verdict, "valid") == 0;
}

/* Returns whether the move was wrong. */
static bool try_move(const Draft *dump, Moved moved, int slot, bool tries_every_slot) {
    const HeddleScheduleReport *report = judged_at(dump, moved, slot);
    if (is_valid(report))
        return false;
    cr_assert(strcmp(report->subject.stream, moved.stream) == 0 &&
                  report->subject.index == moved.index && report->subject.slot == slot &&
                  report->code_path == moved.path,
              "%s[%d] moved to %d on path %d, but: %s\n%s%s", moved.stream, moved.index, slot,
              moved.path, report->message, report->picture, dump->head);
    cr_assert(report->legal_slot_count && !report->others_must_move, "%s", report->picture);
    bool is_legal[DRAFT_ENTRIES + 1] = {0};
    int first = report->legal_slots[0], last = report->legal_slots[report->legal_slot_count - 1];
    for (size_t i = 0; i < report->legal_slot_count; i++)
        is_legal[report->legal_slots[i] + 1] = true;
    for (slot = strcmp(moved.stream, "MFMA") == 0 ? 0 : -1; slot < dump->mfma_count; slot++)
        if (tries_every_slot || slot == first || slot == last)
            cr_assert_eq(is_valid(judged_at(dump, moved, slot)), is_legal[slot + 1],
                         "%s[%d] in slot %d\n%s", moved.stream, moved.index, slot, dump->head);
    return true;
}

static void move_each_stream(const char *options, int path_count) {
    Draft *dump = draft_dump(request_of("-m 128 -n 128 -k 512 %s", options));
    Random dice = {strlen(options)};
    int wrong = 0, count = dump->mfma_count;
    dump->path_count = path_count;
    for (int i = 0; i < test_setting("EDIT_COUNT", 40); i++) {
        const DraftStream *stream = &dump->streams[i % dump->stream_count];
        Moved moved = {stream->name, (int)random_between(&dice, 0, stream->count - 1),
                       (int)random_between(&dice, 0, path_count - 1)};
        int near = stream->slots[0][moved.index] + (int)random_between(&dice, -3, 3);
        int slot =
            i % 3 ? (int)random_between(&dice, -1, count - 1) : MIN(MAX(near, -1), count - 1);
        wrong += try_move(dump, moved, slot, wrong % 16 == 0);
        /* Of two neighbours that change places, nobody can tell which one moved. */
        moved = (Moved){"MFMA", (int)random_between(&dice, 0, count - 1), 0};
        if (i % 4 == 0 && slot >= 0 && abs(slot - moved.index) > 1)
            wrong += try_move(dump, moved, slot, false);
    }
    cr_expect_geq(wrong, 10);
}

Test(blame, bf16) {
    move_each_stream("--transA T -r bf16_r --tile 128x128x64", 1);
}

Test(blame, two_code_paths) {
    move_each_stream("--transB T -r f16_r --tile 128x128x64 --waves 4x2 --stages 2", 2);
}

Test(blame, tf32_with_packs) {
    move_each_stream("--transA T -r f32_r --compute_type xf32_r --tile 64x64x32 --mfma 16", 1);
}

Test(blame, block_scales) {
    move_each_stream("--transA T --a_type f4_r --b_type f4_r --scaleA 3 --scaleB 3 "
                     "--tile 128x64x256 --stages 3",
                     1);
}

Test(blame, through_registers) {
    move_each_stream("-r f16_r --alignment 2 --workspace 0 --tile 64x128x64 --stages 2", 1);
}

Test(blame, one_wave) {
    move_each_stream("--transA T -r bf16_r --tile 32x32x64 --waves 1x1 --mfma 16", 1);
}

Test(blame, a_wrong_move_is_found_among_harmless_ones) {
    Draft *draft =
        draft_dump(request_of("-m 128 -n 128 -k 512 --transA T -r bf16_r --tile 128x128x64"));
    DraftStream *reads = draft_stream(draft, "LRA1");
    for (int i = 0; i < draft->stream_count; i++)
        for (int *slot = draft->streams[i].slots[0], j = 0; j < draft->streams[i].count; j++)
            if (slot[j]-- < 0 || !is_valid(judged(draft_text(draft))))
                slot[j]++;
    cr_expect(try_move(draft, (Moved){"LRA1", 2, 0}, reads->slots[0][0] - 4, true));
}
