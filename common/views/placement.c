/* Where each process or group has its pages and its threads; and one of them, node by node. */
#include "common/table/members.h"
#include "common/views/views.h"

#include <math.h>

/* In a group, a process counts as running if it ran at least this share of what the busiest did. */
#define BUSY_SHARE 0.1

static void set_memory(struct table *table, struct placement_row *placement,
		       const struct footprint *footprint)
{
	const struct topology *topology = &table->snapshot->topology;
	double *total;

	if (!footprint->known)
		return;
	placement->estimated = footprint->estimated;
	placement->resident[MEMORY_KINDS] = total = table_numbers(table, topology->nodes.count);
	for (int kind = 0; kind < MEMORY_KINDS; kind++) {
		double *bytes = table_numbers(table, topology->nodes.count);

		for (size_t i = 0; i < topology->nodes.count; i++) {
			bytes[i] = (double)node_bytes_of(&footprint->resident[kind],
							 topology->nodes.items[i].id);
			total[i] += bytes[i];
		}
		placement->resident[kind] = bytes;
	}
}

static void set_nodes(struct table *table, struct placement_row *placement,
		      const struct member_list *list)
{
	const struct topology *topology = &table->snapshot->topology;
	AUTO_FREE struct idset runs_on = { 0 }, cpus = { 0 }, mems = { 0 };
	double most_ns = 0;
	bool *runs_there;

	vec_each(process, &list->processes)
		most_ns = fmax(most_ns, (*process)->run_ns);
	vec_each(process, &list->processes) {
		if (fmax((*process)->run_ns, 0) >= BUSY_SHARE * most_ns)
			idset_merge(&runs_on, &(*process)->entry->runs_on);
		idset_merge(&cpus, &(*process)->entry->cpus_allowed);
		idset_merge(&mems, &(*process)->entry->mems_allowed);
	}
	placement->runs_on = table_id_list(table, &runs_on);
	placement->cpus_allowed = table_id_list(table, &cpus);
	placement->mems_allowed = table_id_list(table, &mems);
	runs_there = arena_alloc(table->text, topology->nodes.count);
	for (size_t i = 0; i < topology->nodes.count; i++)
		runs_there[i] = idset_has(&runs_on, topology->nodes.items[i].id);
	placement->runs_there = placement->runs_on ? runs_there : NULL;
}

/* The text at this offset in each member's entry, if it is the same in all; or else NULL. */
static const char *common_text(const struct member_list *list, size_t offset)
{
	const char *first = NULL;

	vec_each(process, &list->processes) {
		const char *text = *(const char *const *)((const char *)(*process)->entry + offset);

		if (process == list->processes.items)
			first = text;
		if (!text || strcmp(first, text) != 0)
			return NULL;
	}
	return first;
}

#define COMMON_TEXT(list, member) common_text(list, offsetof(struct inventory_process, member))

static void set_policies(struct table *table, struct placement_row *placement,
			 const struct member_list *list)
{
	AUTO_FREE struct intmap seen = { 0 };
	const char *all = NULL;
	bool complete = true;

	vec_each(process, &list->processes) {
		placement->threads += (double)(*process)->entry->threads.count;
		vec_each(thread, &(*process)->entry->threads) {
			const char *policy = thread->policy;

			complete &= policy != NULL;
			if (policy && intmap_add(&seen, hash_text(0, policy)))
				all = all ? arena_printf(table->text, "%s+%s", all, policy)
					  : policy;
		}
	}
	placement->policy = COMMON_TEXT(list, policy);
	if (!placement->policy && seen.count > 1)
		placement->policy = "mixed";
	placement->thread_policies = complete ? all : NULL;
}

/* The process that stands for the row: its only one, or the root of its service. May be NULL. */
static const struct snap_task *find_root(const struct table *table, const struct member_list *list)
{
	if (list->processes.count == 1)
		return list->processes.items[0];
	vec_each(process, &list->processes)
		if (table->query.focus.grouping == GROUP_SERVICE &&
		    (*process)->id == (*process)->entry->names.service.root)
			return *process;
	return NULL;
}

static void set_names(struct placement_row *placement, const struct member_list *list,
		      const struct snap_task *root)
{
	placement->user = COMMON_TEXT(list, names.user);
	placement->service = COMMON_TEXT(list, names.service.name);
	placement->container = COMMON_TEXT(list, names.container);
	placement->pod = COMMON_TEXT(list, names.pod);
	if (placement->service)
		placement->service_kind =
			service_kind_name(list->processes.items[0]->entry->names.service.kind);
	if (root) {
		placement->user = root->entry->names.user;
		placement->command_line = root->entry->names.command_line;
	}
}

static struct row *add_row(struct table *table, uint64_t key, const struct member_list *list)
{
	const int cpus = topology_cpu_count(&table->snapshot->topology);
	struct row *row = table_row(table, key);

	row->process = find_root(table, list);
	if (table_is_grouped(table)) {
		row->group = list->group.label;
		row->members = (unsigned int)list->processes.count;
	}
	vec_each(process, &list->processes)
		row_add_run_time(row, *process, cpus);
	set_memory(table, row->payload, &list->memory.total);
	set_nodes(table, row->payload, list);
	set_policies(table, row->payload, list);
	set_names(row->payload, list, row->process);
	return row;
}

static void note_unread(struct table *table, const struct member_lists *lists)
{
	unsigned int unread = 0;
	bool guessed = false;

	vec_each(list, &lists->groups) {
		unread += list->memory.unknown;
		guessed |= list->memory.guessed;
	}
	if (guessed)
		table_add_notice(table,
				 "The Pss of some forked processes is unknown, so their group may "
				 "hold more than is shown. For large ones it takes root.");
	if (unread)
		table_add_notice(table,
				 arena_printf(table->text,
					      "The memory of %u process%s could not be read.",
					      unread, unread == 1 ? "" : "es"));
}

static void fill(struct table *table)
{
	AUTO(members_free) struct member_lists lists = { 0 };

	if (table->query.focus.group)
		table->subtitle =
			arena_printf(table->text, "In the group %s", table->query.focus.title);
	if (!table_inventory(table))
		return;
	members_collect(&lists, table,
			table_is_grouped(table) ? table->query.focus.grouping : GROUP_NONE);
	vec_each(list, &lists.groups)
		add_row(table, list->group.key, list);
	note_unread(table, &lists);
}

static void fill_nodes(struct table *table)
{
	const struct topology *topology = &table->snapshot->topology;
	AUTO(members_free) struct member_lists lists = { 0 };

	if (!table_inventory(table))
		return;
	members_collect(&lists, table, GROUP_NONE);
	for (size_t node = 0; lists.groups.count && node < topology->nodes.count; node++) {
		struct row *row = add_row(table, node, lists.groups.items);
		struct placement_row *placement = row->payload;

		row->node = (int)node;
		placement->threads = 0;
		vec_each(thread, &lists.groups.items->processes.items[0]->entry->threads)
			placement->threads += thread->node == topology->nodes.items[node].id;
	}
	note_unread(table, &lists);
}

static void describe(const struct table *table, FILE *out)
{
	fputs("Placement of memory and threads", out);
	if (table_is_grouped(table))
		fprintf(out, ", by %s", grouping_name(table->query.focus.grouping));
	fputs(" (", out);
}

static void describe_nodes(const struct table *table, FILE *out)
{
	const struct focus subject = table_subject(table);

	fprintf(out, "Placement of \"%s\" (%d) on each node (", subject.name, subject.pid);
}

/* clang-format off */
#define SLOTS_OF_KINDS(rank) { COL_PRIVATE, rank }, { COL_SHARED, rank }, { COL_FILE_BACKED, rank }, \
	{ COL_HUGE, rank }
#define SLOTS_OF_PLACEMENT \
	{ COL_CPU_PCT, RANK_USUAL }, { COL_RSS }, { COL_RESIDENT_BAR, .screen_only = true }, \
	{ COL_RUNS_ON }, { COL_RESIDENT_REMOTE_PCT }, { COL_POLICY, RANK_MAIN }, \
	{ COL_RESIDENT_BY_NODE, RANK_USUAL }, SLOTS_OF_KINDS(RANK_USUAL), \
	{ COL_CPUS_ALLOWED, RANK_USUAL }, { COL_MEMS_ALLOWED, RANK_USUAL }, { COL_THREADS, RANK_EXTRA }, \
	{ COL_THREAD_POLICIES, RANK_DATA }, { COL_PRIVATE_BY_NODE, RANK_DATA }, \
	{ COL_SHARED_BY_NODE, RANK_DATA }, { COL_FILE_BY_NODE, RANK_DATA }, \
	{ COL_HUGE_BY_NODE, RANK_DATA }, { COL_SERVICE_KIND, RANK_DATA }, { COL_CONTAINER, RANK_DATA }, \
	{ COL_POD, RANK_DATA }, { COL_EXITED, RANK_DATA }
#define PLACEMENT_VIEW \
	.name = "placement", .sort = COL_RSS, .footnote = COLUMNS(COL_RESIDENT_BY_NODE, COL_CMDLINE), \
	.needs = { SAMPLES_OPTIONAL, INVENTORY_PLACEMENT, INVENTORY_SHARING, .depth = DEPTH_SUMS }, \
	.payload_size = sizeof(struct placement_row), .fill = fill, .describe = describe, \
	.if_empty = "No process is in scope."

const struct view view_placement = {
	.has_figures = views_have_inventory,
	.regroups_in_place = true,
	PLACEMENT_VIEW,
	.slots = (const struct slot[]){
		{ COL_PID }, { COL_COMM }, { COL_USER, RANK_MAIN }, SLOTS_OF_PLACEMENT,
		{ COL_SERVICE, RANK_USUAL }, { COL_CMDLINE, RANK_USUAL }, { 0 } },
	.grouped = &view_group_placement,
};

const struct view view_group_placement = {
	.regroups_in_place = true,
	PLACEMENT_VIEW,
	.slots = (const struct slot[]){
		{ COL_GROUP }, { COL_PROCESSES }, { COL_PID, RANK_USUAL }, { COL_COMM, RANK_DATA },
		{ COL_USER, RANK_MAIN }, SLOTS_OF_PLACEMENT, { COL_SERVICE, RANK_DATA },
		{ COL_CMDLINE, RANK_USUAL }, { 0 } },
	.sums_groups = true,
};

const struct view view_placement_nodes = {
	.name = "placement-nodes",
	.slots = (const struct slot[]){
		{ COL_NODE }, { COL_THREADS }, { COL_RSS }, SLOTS_OF_KINDS(RANK_VITAL), { 0 } },
	.paragraphs = COLUMNS(COL_CPUS_ALLOWED, COL_MEMS_ALLOWED, COL_THREAD_POLICIES, COL_USER,
		COL_SERVICE, COL_CMDLINE),
	.sort = COL_NODE,
	.identity = COLUMNS(COL_NODE),
	.needs = { SAMPLES_OPTIONAL, INVENTORY_PLACEMENT, .depth = DEPTH_SUMS },
	.payload_size = sizeof(struct placement_row),
	.fill = fill_nodes,
	.describe = describe_nodes,
	.if_empty = "The process has gone.",
};
/* clang-format on */
