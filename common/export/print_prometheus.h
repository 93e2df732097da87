/* Prometheus's text exposition. One is a heading, and then tables of different views. */
#pragma once

#include "common/table/table.h"

/* `totals` are of the whole run, so that no loss falls between two scrapes. */
void print_prometheus_heading(FILE *out, const struct snapshot *snapshot,
			      const struct sample_counts *totals);
/* The view has a metrics_subject(). If that is capped, the rows past `top` become one. */
void print_prometheus(FILE *out, const struct table *table, size_t top);
