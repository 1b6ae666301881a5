/* --record: the program's problems, as entries of hipBLASLt's profile. */
#pragma once

#include "cli/exec/tally.h"

#include <stdio.h>

/* `path` is for messages. */
HeddleStatus record_write(const Tally *tally, FILE *file, const char *path);
