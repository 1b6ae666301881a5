/* Reads the values of options. */
#include "cli/options.h"
#include "support/parse.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

HeddleStatus parse_bounded(const char *text, int64_t least, int64_t most, int64_t *value) {
    int64_t number = 0;
    if (!parse_integer(text, &number) || number < least || number > most)
        return fail(HEDDLE_INVALID, "expected a whole number from %" PRId64 " to %" PRId64, least,
                    most);
    *value = number;
    return HEDDLE_OK;
}

HeddleStatus parse_numbers(const char *text, char separator, int least, int most, int32_t *values) {
    for (int count = 1; count <= most; count++) {
        char *end = NULL;
        int64_t number = strtoll(text, &end, 10);
        if (number < 1 || number > INT32_MAX)
            break;
        values[count - 1] = (int32_t)number;
        if (!*end && count >= least)
            return HEDDLE_OK;
        if (tolower((unsigned char)*end) != separator)
            break;
        text = end + 1;
    }
    return fail(HEDDLE_INVALID, "expected %s%d positive numbers joined by '%c'",
                least < most ? "up to " : "", most, separator);
}

HeddleStatus parse_choice(const char *text, const char *const *names, int *position) {
    for (int i = 0; names[i]; i++)
        if (strcasecmp(text, names[i]) == 0) {
            *position = i;
            return HEDDLE_OK;
        }
    set_error_message("expected %s", names[0]);
    for (int i = 1; names[i]; i++)
        set_error_message("%s%s%s", heddle_error_message(), names[i + 1] ? ", " : " or ", names[i]);
    return HEDDLE_INVALID;
}

HeddleStatus set_flag(void *field, const char *text) {
    if (!text)
        *(bool *)field = true;
    else if (!parse_flag(text, field))
        return fail(HEDDLE_INVALID, "expected true, false, 1 or 0");
    return HEDDLE_OK;
}

HeddleStatus set_string(void *field, const char *text) {
    *(const char **)field = text;
    return HEDDLE_OK;
}

HeddleStatus add_word(void *field, const char *text) {
    Words *words = field;
    if (words->count == MAX_WORDS)
        return fail(HEDDLE_INVALID, "more than %d words", MAX_WORDS);
    words->at[words->count++] = text;
    return HEDDLE_OK;
}

HeddleStatus set_count(void *field, const char *text) {
    int64_t value = 0;
    TRY(parse_bounded(text, 0, INT32_MAX, &value));
    *(int32_t *)field = (int32_t)value;
    return HEDDLE_OK;
}

HeddleStatus set_size(void *field, const char *text) {
    return parse_bounded(text, 0, INT64_MAX, field);
}

HeddleStatus set_bytes(void *field, const char *text) {
    static const char units[] = "KMG";
    char *end = NULL;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    if (end == text || end[unit != NULL] || errno || number < 0 || number > INT64_MAX >> shift)
        return fail(HEDDLE_INVALID, "expected a number of bytes, such as 4096, 64K, 32M or 1G");
    *(uint64_t *)field = (uint64_t)number << shift;
    return HEDDLE_OK;
}

HeddleStatus set_double(void *field, const char *text) {
    double value = 0;
    if (!parse_number(text, &value) || isnan(value))
        return fail(HEDDLE_INVALID, "expected a number");
    *(double *)field = value;
    return HEDDLE_OK;
}

HeddleStatus set_float(void *field, const char *text) {
    double value = 0;
    TRY(set_double(&value, text));
    *(float *)field = (float)value;
    return HEDDLE_OK;
}

HeddleStatus set_nothing(void *field, const char *text) {
    (void)field;
    (void)text;
    return HEDDLE_OK;
}
