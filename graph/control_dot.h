/* A control graph for Graphviz. Both run inside arena_run on the text's arena. */
#pragma once

#include "graph/control.h"
#include "support/text.h"

/* Statements to go inside a digraph or a cluster of one. Node 7 is `n7`, each body is a cluster,
 * and a node's line in `notes` joins its label. */
void control_add_dot(Text *text, const ControlGraph *graph, const ControlNotes *notes);

/* A whole digraph, with the graph's own notes. */
void control_write_dot(Text *text, const ControlGraph *graph);
