/* --fail-above: judges the whole run's figures for the scope against limits. */
#pragma once

#include "common/table/builder.h"

enum { EXIT_GATE = 3 };

/* Adds a "KEY=VALUE". */
int gate_parse(struct limits *limits, const char *text, struct error *error);
bool gate_has(const struct limits *limits, enum column_id column);
/* Says on stderr why, unless it returns 0; else EXIT_GATE, or 1 if it cannot judge. */
int gate_judge(const struct limits *limits, struct table_builder *builder,
	       const struct snapshot *snapshot, struct query query);
