/* A task's accesses by the node that served them. */
#include "common/views/views.h"

static struct row *find_row(struct table *table, const struct cell *cell)
{
	return table_find_row(table, cell->key.mem_node);
}

static void fill(struct table *table)
{
	for (size_t node = 0; node < table->snapshot->topology.nodes.count; node++)
		table_row(table, node)->mem_node = (int)node;
	table_fold(table, BY_BAND, find_row);
}

/* clang-format off */
const struct view view_distribution = {
	.name = "distribution",
	.slots = (const struct slot[]){
		{ COL_PAGE_NODE }, { COL_ACCESS_PCT },
		SLOTS_OF_STALLS(RANK_MAIN), SLOTS_OF_SHARES, SLOTS_OF_LATENCY,
		SLOTS_OF_PERCENTILES, { 0 } },
	.legacy = (const struct slot[]){
		{ COL_PAGE_NODE, .width = 5 }, { COL_ACCESS_PCT, .width = 15 },
		{ COL_LATENCY_NS, .width = 15 }, { 0 } },
	.sort = COL_PAGE_NODE,
	.identity = COLUMNS(COL_PAGE_NODE),
	.fill = fill,
	.title = "Memory access node distribution overview",
	.describe = describe_subject,
};
/* clang-format on */
