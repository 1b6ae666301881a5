/* How a K step's tile lies in LDS, and how it is copied there. */
#pragma once

/* Pre-swizzled scales come in runs for this many rows and blocks. */
enum { SWIZZLED_ROWS = 32, SWIZZLED_BLOCKS = 8 };
