/* The readers of the columns that describe code, areas and pairs of nodes. Some look things up. */
#pragma once

#include "common/table/figures.h"

/* The variant of the first three is the offset of a double in the row's payload. */
figure_reader detail_payload, detail_sampled, detail_estimate, detail_strip, detail_trend;
/* The variant of the first is the offset of a text in the payload. */
figure_reader detail_text, detail_group, detail_command_line, detail_area_kind;
figure_reader detail_members, detail_pids;
figure_reader detail_area_name, detail_variable, detail_access_nodes, detail_page_nodes,
	detail_resident;
figure_reader detail_mem_node, detail_distance, detail_pair_ns;
figure_reader detail_function, detail_function_start, detail_source, detail_file, detail_line,
	detail_module, detail_inlined_in, detail_depth, detail_source_text;

/* Weights, which may be NULL, as percentages of their sum. It sorts by the largest. */
struct value detail_percentages(const struct table *table, const double *weights, size_t count);
