/* The name of a configuration, such as heddle_256x256x64_w2x2_mfma16_stages2_split1_stream0_band8.
 * Users store it, so it only ever gains parts. */
#pragma once

#include "heddle/heddle.h"

void config_name(const HeddleConfig *config, char name[HEDDLE_MAX_NAME]);

/* Parts after the tile may be left out; they are then zero. */
HeddleStatus config_from_name(const char *name, HeddleConfig *config);

/* Tells our names from those of other libraries' kernels. */
bool is_config_name(const char *name);
