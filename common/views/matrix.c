/* Each node that has CPUs against each node that has memory. */
#include "common/views/views.h"

static uint64_t key_of(size_t cpu_node, size_t mem_node)
{
	return cpu_node << 16 | mem_node;
}

static struct row *find_row(struct table *table, const struct cell *cell)
{
	return table_find_row(table, key_of(cell->key.place, cell->key.mem_node));
}

static void fill(struct table *table)
{
	const struct topology *topology = &table->snapshot->topology;

	for (size_t from = 0; from < topology->nodes.count; from++) {
		for (size_t to = 0; to < topology->nodes.count; to++) {
			struct row *row;

			if (!node_has_cpus(&topology->nodes.items[from]) ||
			    !node_has_memory(&topology->nodes.items[to]))
				continue;
			row = table_row(table, key_of(from, to));
			row->node = (int)from;
			row->mem_node = (int)to;
		}
	}
	table_fold(table, BY_BAND, find_row);
}

/* clang-format off */
const struct view view_matrix = {
	.name = "matrix",
	.in_history = true,
	.slots = (const struct slot[]){
		{ COL_CPU_NODE }, { COL_MEM_NODE }, { COL_ACCESS_PCT }, { COL_SAMPLES }, { COL_LATENCY_NS },
		{ COL_PAIR_NS }, { COL_DISTANCE }, { COL_LOCAL, RANK_DATA }, { COL_REMOTE, RANK_DATA },
		{ COL_REMOTE_PCT, RANK_DATA }, { COL_LATENCY_CYCLES, RANK_DATA },
		SLOTS_OF_STALLS(RANK_USUAL), { 0 } },
	.shape = SHAPE_MATRIX,
	.identity = COLUMNS(COL_CPU_NODE, COL_MEM_NODE),
	.needs.depth = DEPTH_SUMS,
	.fill = fill,
	.title = "Accesses by CPU node and memory node",
	.describe = describe_subject,
};
/* clang-format on */
