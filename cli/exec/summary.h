/* What became of a program's calls. */
#pragma once

#include "cli/command.h"
#include "cli/exec/tally.h"

/* On standard error: standard output is the program's. */
void summary_print(const Tally *tally);

json_t *summary_json(const Tally *tally);
