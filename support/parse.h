/* Numbers and flags from users' text, whatever the host program's locale. Each takes the whole of
 * `text` or returns false. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Decimal; a whole number written as 64.0 or 1e3 counts, but not 1.000, which may be a
 * thousand. */
bool parse_integer(const char *text, int64_t *value);
bool parse_number(const char *text, double *value);
/* true, false, yes, no, on or off in any letter case, or an integer. */
bool parse_flag(const char *text, bool *value);
