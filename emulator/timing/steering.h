/* Which instructions a branch, EXEC or an address in memory depends on. */
#pragma once

#include "emulator/timing/model.h"

/* By instruction; NULL if no allocation holds data. It errs on the side of true, and does not
 * follow values through LDS or memory. */
const bool *find_steering(Model *model);
