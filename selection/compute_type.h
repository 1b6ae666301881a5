/* Compute types as logs and override files name them. */
#pragma once

#include "heddle/heddle.h"

/* Any type's name, or one that lets f32 inputs be multiplied as 16-bit ones, such as f32_bf16_r.
 * Those become xf32, which is at least as precise. */
HeddleStatus compute_type_from_name(const char *name, HeddleType *type);

/* What inputs of type `input` are summed in, when `asked` is asked for. As in hipBLASLt, f16 means
 * f32, and xf32 matters only to f32 inputs. */
HeddleType compute_type_in_effect(HeddleType asked, HeddleType input);
