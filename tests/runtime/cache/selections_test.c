/* The selection cache alone, with made-up selections. */
#include "runtime/cache/selections.h"
#include "tests/runtime/requests.h"

static SelectionCache cache;

static void start(void) {
    assert_ok(selections_init(&cache, 8));
}

static void end(void) {
    selections_destroy(&cache);
}

TestSuite(selections, .init = start, .fini = end);

static void add(HeddleGemm gemm, int value) {
    assert_ok(selections_add(&cache, &gemm, &(Selection){.summary = {.solution = value}},
                             cache.generation));
}

static int find(HeddleGemm gemm) {
    const Selection *found = selections_find(&cache, &gemm);
    if (!found)
        return -1;
    int value = found->summary.solution;
    selections_done(&cache);
    return value;
}

Test(selections, the_first_value_stays) {
    cr_expect_eq(find(plain_gemm(1, 1, 1)), -1);
    add(plain_gemm(1, 1, 1), 7);
    add(plain_gemm(1, 1, 1), 8);
    cr_expect_eq(find(plain_gemm(1, 1, 1)), 7);
}

Test(selections, every_byte_of_a_request_is_in_the_key) {
    HeddleEpilogue epilogue = {0}, elsewhere = {0};
    HeddleGemm gemm = plain_gemm(1, 2, 3);
    add(gemm, 1);
    gemm.epilogue = &epilogue;
    add(gemm, 2);
    gemm.epilogue = &elsewhere;
    cr_expect_eq(find(gemm), 2);
    struct {
        char *start, *end;
    } parts[] = {{(char *)&gemm.m, (char *)(&gemm + 1)},
                 {(char *)&elsewhere, (char *)(&elsewhere + 1)}};
    for (size_t i = 0; i < 2; i++)
        for (char *byte = parts[i].start; byte < parts[i].end; byte++) {
            *byte ^= 1;
            cr_assert_eq(find(gemm), -1);
            *byte ^= 1;
        }
}

Test(selections, keys_with_one_hash_stay_apart) {
    /* The hash adds a word and multiplies, so these changes to m and n cancel. */
    HeddleGemm gemm = plain_gemm(1, 2, 3), twin = gemm;
    twin.m += 1;
    twin.n -= (int64_t)UINT64_C(0x9E3779B97F4A7C15);
    add(gemm, 1);
    cr_expect_eq(find(twin), -1);
    add(twin, 2);
    cr_assert_eq(cache.table.ring[0]->hash, cache.table.ring[1]->hash);
    cr_expect(find(gemm) == 1 && find(twin) == 2);
}

Test(selections, are_bounded_and_keep_what_is_in_use) {
    add(plain_gemm(0, 1, 1), 0);
    for (int i = 1; i < 100; i++) {
        cr_assert_eq(find(plain_gemm(0, 1, 1)), 0);
        add(plain_gemm(i, 1, 1), i);
    }
    int kept = 0;
    for (int i = 0; i < 100; i++)
        kept += find(plain_gemm(i, 1, 1)) == i;
    cr_expect_eq(kept, 8);
}

Test(selections, one_made_before_a_clearing_is_not_kept) {
    HeddleGemm gemm = plain_gemm(1, 1, 1);
    uint64_t generation = cache.generation;
    add(gemm, 1);
    selections_clear(&cache);
    assert_ok(selections_add(&cache, &gemm, &(Selection){0}, generation));
    cr_expect_eq(find(gemm), -1);
}

/* More keys than the cache holds, so that entries are also evicted under the readers. */
static void *find_and_add(void *wrong) {
    for (int i = 0; i < 10000; i++) {
        HeddleGemm gemm = plain_gemm(i / 50 % 11, 1, 1);
        int found = find(gemm);
        if (found < 0 || i % 50 == 0)
            selections_add(&cache, &gemm, &(Selection){.summary = {.solution = (int)gemm.m}}, 0);
        *(atomic_int *)wrong += found >= 0 && found != gemm.m;
    }
    return NULL;
}

Test(selections, threads_find_nothing_or_the_right_value) {
    pthread_t threads[32];
    atomic_int wrong = 0;
    for (size_t i = 0; i < 32; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, find_and_add, &wrong), 0);
    for (size_t i = 0; i < 32; i++)
        pthread_join(threads[i], NULL);
    cr_expect_eq(wrong, 0);
    cr_expect_eq(cache.table.count, 8);
}
