/* All nodes, and one in detail. */
#include "common/util/clock.h"
#include "common/view/table.h"

/* /proc/stat counts in hundredths of a second. */
#define SHORTEST_LOAD_S 0.05

static struct row *find_row(struct table *table, const struct cell *cell)
{
	return table_find_row(table, cell->key.place);
}

static void add_node(struct table *table, size_t index)
{
	const struct snapshot *snapshot = table->snapshot;
	const struct snap_node *load = &snapshot->nodes[index];
	const struct idset *cpus = &snapshot->topology.nodes.items[index].cpus;
	AUTO_FREE char *list = idset_format(cpus);
	struct row *row = table_row(table, index);

	row->node = (int)index;
	row->label = arena_text(table->text, list);
	row->cpus = idset_count(cpus);
	if (load->known_ns > 0 && snapshot->seconds >= SHORTEST_LOAD_S)
		row->run_ns =
			load->busy_ns / load->known_ns * row->cpus * snapshot->seconds * NS_PER_S;
}

static void fill_all(struct table *table)
{
	for (size_t node = 0; node < table->snapshot->topology.nodes.count; node++)
		add_node(table, node);
	table_fold(table, BY_BAND, find_row);
	table_count_served(table);
}

static void fill_one(struct table *table)
{
	const int node = topology_find(&table->snapshot->topology, table->query.focus.node);

	if (node != NO_NODE)
		add_node(table, (size_t)node);
	table_fold(table, BY_BAND, find_row);
}

static void describe_all(const struct table *table, FILE *out)
{
	fputs("Node Overview (", out);
	describe_interval(table, out);
}

static void describe_one(const struct table *table, FILE *out)
{
	fprintf(out, "Node%d information (", table->query.focus.node);
	describe_interval(table, out);
}

/* clang-format off */
const struct view view_nodes = {
	.name = "nodes",
	.slots = (const struct slot[]){
		{ COL_NODE }, { COL_CPUS, RANK_USUAL }, { COL_SOCKET, RANK_DETAIL }, { COL_MEM_TOTAL },
		{ COL_MEM_FREE }, { COL_CPU_PCT }, { COL_SERVED_PCT, RANK_USUAL },
		SLOTS_OF_STALLS(RANK_MAIN), { COL_MEMORY_TIME_PCT, RANK_EXTRA },
		SLOTS_OF_SHARES, SLOTS_OF_LATENCY,
		SLOTS_OF_PERCENTILES, SLOTS_OF_COUNTERS, { COL_CLOCK, RANK_DETAIL },
		{ COL_DRAM_RATE, RANK_USUAL }, { COL_DRAM_READ_RATE, RANK_DETAIL },
		{ COL_DRAM_WRITE_RATE, RANK_DETAIL }, { COL_SOCKET_RATE, RANK_EXTRA },
		{ COL_ACCESS_PCT, RANK_DATA }, { COL_MEM_ACTIVE, RANK_DATA },
		{ COL_MEM_INACTIVE, RANK_DATA }, { COL_MEM_DIRTY, RANK_DATA },
		{ COL_MEM_WRITEBACK, RANK_DATA }, { COL_MEM_MAPPED, RANK_DATA }, { 0 } },
	.legacy = (const struct slot[]){
		{ COL_NODE, .width = 5 }, { COL_MEM_TOTAL, .width = 12 }, { COL_MEM_FREE, .width = 12 },
		{ COL_RMA, .width = 11 }, { COL_LMA, .width = 11 }, { COL_RMA_PER_LMA, .width = 11 },
		{ COL_CPU_PCT, .width = 12 }, { 0 } },
	.sort = COL_NODE,
	.identity = COLUMNS(COL_NODE),
	.needs = { .samples_optional = true, .depth = DEPTH_SUMS },
	.payload_size = sizeof(struct node_row),
	.fill = fill_all,
	.describe = describe_all,
};

static const struct slot detail_slots[] = {
	{ COL_CPUS, .title = "CPU:" },
	{ COL_CPU_PCT, .title = "CPU%:", .suffix = "%" },
	{ COL_RMA, .title = "RMA:", .suffix = "K" },
	{ COL_LMA, .title = "LMA:", .suffix = "K" },
	{ COL_MEM_TOTAL, .title = "MEM total:" },
	{ COL_MEM_FREE, .title = "MEM free:" },
	{ COL_MEM_ACTIVE, .title = "MEM active:" },
	{ COL_MEM_INACTIVE, .title = "MEM inactive:" },
	{ COL_MEM_DIRTY, .title = "Dirty:" },
	{ COL_MEM_WRITEBACK, .title = "Writeback:" },
	{ COL_MEM_MAPPED, .title = "Mapped:" },
	{ COL_DRAM_BYTES, .title = "Memory controller bandwidth:", .suffix = "MB" },
	{ COL_SOCKET_RATE, .title = "Whole socket:", .suffix = "MB/s" },
	{ COL_REMOTE_PCT, .title = "Remote share:", .suffix = "%" },
	{ COL_LATENCY_NS, .title = "Load latency:", .suffix = "ns" },
	{ COL_PROBE_NS, .title = "Cost of a miss:", .suffix = "ns" },
	{ 0 },
};
/* clang-format on */

const struct view view_node = {
	.name = "node",
	.slots = detail_slots,
	.sort = COL_NODE,
	.shape = SHAPE_UPRIGHT,
	.identity = COLUMNS(COL_NODE),
	.fill = fill_one,
	.describe = describe_one,
};
