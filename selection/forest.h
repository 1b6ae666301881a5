/* Libraries that choose by regions of sizes: DecisionTree and Range. */
#pragma once

#include "selection/solution.h"

void forests_read(LogicReader *reader, const YamlNode *list);
void ranges_read(LogicReader *reader, const YamlNode *table);

/* The position of the solution that the forests choose and the judge accepts, or -1. */
int64_t forests_search(const Logic *logic, Judge *judge);
