/* All nodes, and one in detail. */
#include "common/table/members.h"
#include "common/views/views.h"

/* /proc/stat counts in hundredths of a second. */
#define SHORTEST_LOAD_S 0.05
#define LARGEST_SHOWN 3
#define RESIDENTS (INVENTORY_NAMES | INVENTORY_MEMORY | INVENTORY_SHARING)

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

struct resident {
	const char *name;
	struct value bytes;
};

static int compare_residents(const void *left, const void *right)
{
	const struct resident *a = left, *b = right;

	return COMPARE(b->bytes.number, a->bytes.number) ?: strcmp(a->name, b->name);
}

/* A name that comes from a process may be that of many, so it gets the pid. */
static const char *name_service(const struct table *table, const struct member_list *members)
{
	const struct service *service = &members->processes.items[0]->entry->names.service;

	if (service->kind != SERVICE_PROCESS && service->kind != SERVICE_TREE &&
	    service->kind != SERVICE_JOB)
		return members->group.label;
	return arena_printf(table->text, "%s(%d)", members->group.label, service->root);
}

/* As "nginx.service 1.5G, java(812) ~800M"; NULL if there is none. */
static const char *list_largest(const struct table *table, const struct member_lists *services,
				int node)
{
	AUTO_FREE VEC(struct resident) residents = { 0 };
	const char *list = NULL;

	vec_each(service, &services->groups) {
		struct resident resident = { name_service(table, service), value_of(0) };

		for (int kind = 0; kind < MEMORY_KINDS; kind++)
			resident.bytes.number +=
				(double)node_bytes_of(&service->memory.total.resident[kind], node);
		resident.bytes.estimated = service->memory.total.estimated;
		if (resident.bytes.number > 0)
			vec_add(&residents, resident);
	}
	vec_sort(&residents, compare_residents);
	for (size_t i = 0; i < MIN(residents.count, LARGEST_SHOWN); i++) {
		AUTO_FREE char *size = value_format(residents.items[i].bytes, UNIT_BYTES, 0);

		list = arena_printf(table->text, "%s%s%s %s", list ? list : "", list ? ", " : "",
				    residents.items[i].name, size);
	}
	return list;
}

static void add_largest(struct table *table)
{
	AUTO(members_free) struct member_lists services = { 0 };

	if (table->query.unasked || !inventory_has(table->snapshot->inventory, RESIDENTS, 0))
		return;
	members_collect(&services, table, GROUP_SERVICE);
	vec_each(row, &table->all)
		((struct node_row *)row->payload)->largest = list_largest(
			table, &services, table->snapshot->topology.nodes.items[row->node].id);
}

static void fill_all(struct table *table)
{
	for (size_t node = 0; node < table->snapshot->topology.nodes.count; node++)
		add_node(table, node);
	table_fold(table, BY_BAND, find_row);
	table_count_served(table);
	add_largest(table);
}

static void fill_one(struct table *table)
{
	const int node = topology_find(&table->snapshot->topology, table->query.focus.node);

	if (node != NO_NODE)
		add_node(table, (size_t)node);
	table_fold(table, BY_BAND, find_row);
	add_largest(table);
}

static void describe_one(const struct table *table, FILE *out)
{
	fprintf(out, "Node%d information (", table->query.focus.node);
}

/* clang-format off */
#define ADDED(column, rank) { column, rank, .added = true }
#define NEEDS { SAMPLES_OPTIONAL, RESIDENTS, .inventory_is_minor = true, .node_states = true, \
	.depth = DEPTH_SUMS }

const struct view view_nodes = {
	.name = "nodes",
	.in_history = true,
	.compares = true,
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
		{ COL_MEM_WRITEBACK, RANK_DATA }, { COL_MEM_MAPPED, RANK_DATA },
		ADDED(COL_ANONYMOUS, RANK_USUAL), ADDED(COL_PAGE_CACHE, RANK_USUAL),
		ADDED(COL_SHMEM, RANK_DETAIL), ADDED(COL_SLAB, RANK_USUAL), ADDED(COL_POOLS_TOTAL, RANK_USUAL),
		ADDED(COL_POOLS_FREE, RANK_USUAL), ADDED(COL_POOLS, RANK_DATA), ADDED(COL_NUMA_MISS, RANK_USUAL),
		ADDED(COL_NUMA_FOREIGN, RANK_USUAL), ADDED(COL_HINT_FAULTS, RANK_USUAL),
		ADDED(COL_LOCAL_HINT_FAULTS, RANK_DATA), ADDED(COL_MIGRATED, RANK_USUAL),
		ADDED(COL_PROMOTED, RANK_DETAIL), ADDED(COL_DEMOTED, RANK_DETAIL),
		ADDED(COL_RECLAIMED, RANK_USUAL), ADDED(COL_DIRECTLY_RECLAIMED, RANK_DATA),
		ADDED(COL_SWAPPED_IN, RANK_DETAIL), ADDED(COL_SWAPPED_OUT, RANK_EXTRA),
		ADDED(COL_ZONE_RECLAIM, RANK_DATA), ADDED(COL_MEMORY_TIER, RANK_DETAIL),
		ADDED(COL_L3_DOMAINS, RANK_DATA), ADDED(COL_L3_SIZE, RANK_DATA), ADDED(COL_LARGEST, RANK_EXTRA),
		{ 0 } },
	.legacy = (const struct slot[]){
		{ COL_NODE, .width = 5 }, { COL_MEM_TOTAL, .width = 12 }, { COL_MEM_FREE, .width = 12 },
		{ COL_RMA, .width = 11 }, { COL_LMA, .width = 11 }, { COL_RMA_PER_LMA, .width = 11 },
		{ COL_CPU_PCT, .width = 12 }, { 0 } },
	.sort = COL_NODE,
	.identity = COLUMNS(COL_NODE),
	.footnote = COLUMNS(COL_ANONYMOUS, COL_PAGE_CACHE, COL_SLAB, COL_POOLS_TOTAL, COL_LARGEST),
	.needs = NEEDS,
	.in_captures = true,
	.payload_size = sizeof(struct node_row),
	.fill = fill_all,
	.title = "Node Overview",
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
	{ COL_ANONYMOUS, .title = "Anonymous:", .added = true },
	{ COL_PAGE_CACHE, .title = "Page cache:", .added = true },
	{ COL_SHMEM, .title = "  of that, shared memory:", .added = true },
	{ COL_SLAB, .title = "Slab:", .added = true },
	{ COL_NUMA_MISS, .title = "Pages meant for another node:", .added = true },
	{ COL_NUMA_FOREIGN, .title = "Pages sent to another node:", .added = true },
	{ COL_MEMORY_TIER, .title = "Memory tier:", .added = true },
	{ 0 },
};

const struct view view_node = {
	.name = "node",
	.in_history = true,
	.slots = detail_slots,
	.sort = COL_NODE,
	.shape = SHAPE_UPRIGHT,
	.paragraphs = COLUMNS(COL_LARGEST, COL_POOLS, COL_L3_SUMMARY, COL_BALANCING_SUMMARY,
		COL_RECLAIM_SUMMARY),
	.identity = COLUMNS(COL_NODE),
	.needs = NEEDS,
	.payload_size = sizeof(struct node_row),
	.fill = fill_one,
	.describe = describe_one,
};
/* clang-format on */
