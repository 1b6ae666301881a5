#include "support/numbers.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool same(double left, double right) {
    return isnan(left) ? isnan(right) : left == right && signbit(left) == signbit(right);
}

/* The emulator and the reference both stand on these formats, so they are held to another's. */
Test(numbers, agree_with_ml_dtypes) {
    // NOLINTBEGIN(bugprone-command-processor)
    if (system("python3 -c 'import ml_dtypes' 2>/dev/null"))
        cr_skip_test("it needs Python's ml_dtypes");
    FILE *lines = popen("python3 tests/support/number_cases.py", "r");
    // NOLINTEND(bugprone-command-processor)
    cr_assert_not_null(lines);
    char line[128];
    int count = 0;
    for (; fgets(line, sizeof line, lines); count++) {
        char *rest;
        HeddleType type = (HeddleType)strtol(line + 1, &rest, 10);
        uint64_t code = strtoull(rest, &rest, 10);
        double value = strtod(rest, NULL), decoded = number_decode(type, code);
        if (!same(decoded,
                  line[0] == '=' ? value : number_decode(type, number_encode(type, value))))
            cr_assert_fail("%s: %s", type_name(type), line);
    }
    cr_assert_eq(pclose(lines), 0);
    cr_expect_gt(count, 2 * 65536);
}

Test(numbers, doubles_round_once) {
    cr_expect_eq(number_encode(HEDDLE_BF16, 0x1.01p0 + 0x1p-40), 0x3F81);
    cr_expect_eq(number_encode(HEDDLE_F32, 0x1.000001p0), 0x3F800000);
    cr_expect_eq(number_encode(HEDDLE_F32, 0x1p-150 + 0x1p-190), 1);
    cr_expect_eq(number_encode(HEDDLE_F32, -1e300), 0xFF800000);
}

Test(numbers, outputs_saturate_only_in_eight_bits) {
    uint8_t bytes[4];
    const struct {
        HeddleType type;
        double value, stored;
    } cases[] = {{HEDDLE_F8, 1e9, 448},         {HEDDLE_F8, -INFINITY, -448},
                 {HEDDLE_F8, NAN, NAN},         {HEDDLE_BF8, 1e9, 57344},
                 {HEDDLE_F16, 1e9, INFINITY},   {HEDDLE_I8, -200, -128},
                 {HEDDLE_I32, 1e10, INT32_MAX}, {HEDDLE_I32, 2.5, 2}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        element_set(cases[i].type, bytes, 0, cases[i].value);
        cr_expect(same(element_get(cases[i].type, bytes, 0), cases[i].stored), "case %zu", i);
    }
}

Test(numbers, packed_codes_are_little_endian_and_keep_their_neighbours) {
    uint8_t bytes[3] = {0};
    for (int i = 3; i >= 0; i--)
        packed_set(bytes, 6, i, 0x21 + (uint64_t)i);
    cr_expect_arr_eq(bytes, ((uint8_t[]){0xA1, 0x38, 0x92}), 3);
    cr_expect_eq(packed_get(bytes, 6, 2), 0x23);
    cr_expect_eq(packed_get(bytes, 4, 1), 0xA);
}
