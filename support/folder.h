/* Folders of users' files. */
#pragma once

#include "support/status.h"

bool is_folder(const char *path);

/* Visits each .yaml or .yml file below `folder`, by name, until a visit fails. What is hidden is
 * left out. */
HeddleStatus visit_yaml_files(const char *folder,
                              HeddleStatus (*visit)(const char *path, void *context),
                              void *context);
