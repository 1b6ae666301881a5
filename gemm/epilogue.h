/* Element-wise expressions that callers build. */
#pragma once

#include "heddle/heddle.h"

/* Checks `epilogue`, and copies what it uses into `clean`, which is zeroed. */
HeddleStatus epilogue_copy(const HeddleEpilogue *epilogue, HeddleEpilogue *clean);
