/* The rows of an override file, or of hipblaslt-bench's output, as whole problems. */
#pragma once

#include "cli/request.h"
#include "selection/override_file.h"

/* Lays all that the row says over `request`, and its kernel if that is one of ours. */
HeddleStatus override_row_request(const OverrideRow *row, Request *request);
