/* The kernels of the operators whose schemas _operators.py defines. */
#pragma once

#include <stdbool.h>

/* For CPU and GPU tensors alike. */
bool operators_register(void);
