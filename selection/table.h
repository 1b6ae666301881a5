/* Tables from sizes to solutions, searched by equality, on a grid, or for the nearest row. */
#pragma once

#include "selection/solution.h"

void table_read(LogicReader *reader, const YamlNode *index_order, const YamlNode *table);

/* By key, then falling speed, then as written. */
void table_sort(Row *rows, uint32_t count);

/* The best of some sorted rows whose solution the judge accepts, or NULL. */
const Row *table_search(Method method, const Row *rows, uint32_t count, Judge *judge);
