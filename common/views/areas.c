/* The mappings that samples fell in; and of a few processes, the others too. */
#include "common/lookup/lookups.h"
#include "common/table/members.h"
#include "common/views/views.h"

/* Each area that is listed is then looked up. */
#define MOST_LISTED_PROCESSES 64
#define MOST_UNSAMPLED_AREAS 256

/* The private copies of a program's data are alike in this way too, and so share a row. */
static bool may_be_shared(const struct mapping *mapping)
{
	return *mapping->name == '/' || segment_name_is_shared(mapping->name);
}

static uint64_t key_of_area(const struct table *table, const struct snap_task *process,
			    const struct snap_area *area)
{
	if (table_is_grouped(table) && !area->mapping.end)
		return hash_mix(table_owner(table, process), area->serial);
	if (table_is_grouped(table) && may_be_shared(&area->mapping))
		return hash_mix(table_owner(table, process), segment_key(&area->mapping));
	return hash_mix(process->serial << 32, area->serial);
}

static struct row *add_area(struct table *table, const struct snap_task *process,
			    const struct snap_area *area)
{
	struct row *row = table_row(table, key_of_area(table, process, area));
	const struct snap_task *shown = row->process;

	row_add_process(table, row, process);
	if (row->process == shown)
		return row;
	row->area = area;
	row->start = area->mapping.start;
	row->end = area->mapping.end;
	row->label = *area->mapping.name ? area->mapping.name : "[anon]";
	row->site.module = *area->mapping.name == '/' ? area->mapping.name : NULL;
	return row;
}

static struct row *find_row(struct table *table, const struct cell *cell)
{
	if (!op_is_memory(cell->key.op))
		return NULL;
	return add_area(table, cell_process(table->snapshot, cell),
			&table->snapshot->areas.items[cell->key.area]);
}

/* A spot that has lost its detail heats all of its range evenly. */
static void add_heat(struct table *table, struct row *row, const struct cell *cell)
{
	/* Another process of the group can have the same segment at another address. */
	const uint64_t shift =
		row->start - table->snapshot->areas.items[cell->key.area].mapping.start;
	const uint64_t spot = spot_start(cell->key.spot) + shift,
		       bin = howmany(row->end - row->start, STRIP_BINS);
	const uint64_t start = MAX(spot, row->start),
		       end = MIN(spot + spot_size(cell->key.spot), row->end);

	if (!row->strip)
		row->strip = table_numbers(table, STRIP_BINS);
	for (uint64_t at = start, next; at < end; at = next) {
		const size_t index = (at - row->start) / bin;

		next = MIN(row->start + (index + 1) * bin, end);
		row->strip[index] += cell->weight * (double)(next - at) / (double)(end - start);
	}
	if (spot_size(cell->key.spot) == 1)
		row->hits = arena_copy(table->text, &(struct hit){ spot, cell->weight, row->hits },
				       sizeof(struct hit));
}

static uint64_t bound_key(const struct snap_task *process, uint64_t address)
{
	return hash_mix(hash_mix(0, process->serial), address);
}

/* Largest first, which is how they stay where nothing else orders them. */
static int compare_sizes(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return COMPARE(b->end - b->start, a->end - a->start) ?: COMPARE(a->start, b->start);
}

/* A sampled area may have grown since, and then still has one of its two `bounds`. */
static void add_unsampled_of(struct table *table, const struct snap_task *process,
			     const struct intmap *bounds)
{
	const struct answer *answer =
		lookups_ask(table->inputs.lookups, process->serial,
			    &(struct question){ ABOUT_MAPPINGS, process->id });
	AUTO_FREE VEC(struct mapping) mappings = { 0 };

	if (!answer)
		return;
	vec_each(region, &answer->maps.regions)
		if (region->readable &&
		    !intmap_get(bounds, bound_key(process, region->mapping.start)) &&
		    !intmap_get(bounds, bound_key(process, ~region->mapping.end)))
			vec_add(&mappings, region->mapping);
	vec_sort(&mappings, compare_sizes);
	if (mappings.count > MOST_UNSAMPLED_AREAS) {
		mappings.count = MOST_UNSAMPLED_AREAS;
		table->notice = arena_printf(
			table->text,
			"Of a process's areas with no samples, the %d largest are listed.",
			MOST_UNSAMPLED_AREAS);
	}
	vec_each(mapping, &mappings) {
		/* Look-ups go by the low half of a serial number, and the model's stay below 2^31.
		 */
		const struct snap_area area = { hash_mix(bound_key(process, mapping->start),
							 mapping->end) |
							UINT64_C(1) << 31,
						*mapping };

		add_area(table, process, arena_copy(table->text, &area, sizeof(area)));
	}
}

static void add_unsampled(struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	const struct focus *focus = &table->query.focus;
	AUTO_FREE VEC(const struct snap_task *) processes = { 0 };
	const struct snap_task *process;
	AUTO_FREE struct intmap bounds = { 0 };

	if (!table->inputs.lookups || snapshot->origin.recorded ||
	    !(snapshot->census.narrow || focus->process || focus->group ||
	      origin_is_none(&snapshot->origin)))
		return;
	for (size_t i = 0; (process = snapshot_any_process(snapshot, i)); i++)
		if (!process->exited && table_wants_process(table, process))
			vec_add(&processes, process);
	vec_each(cell, &snapshot->cells[BY_BAND]) {
		const struct mapping *mapping = &snapshot->areas.items[cell->key.area].mapping;

		if (!op_is_memory(cell->key.op) || !table_wants_cell(table, cell))
			continue;
		intmap_put(&bounds, bound_key(cell_process(snapshot, cell), mapping->start), table);
		intmap_put(&bounds, bound_key(cell_process(snapshot, cell), ~mapping->end), table);
	}
	if (processes.count > MOST_LISTED_PROCESSES)
		table->notice = arena_printf(
			table->text, "Areas with no samples are listed for up to %d processes.",
			MOST_LISTED_PROCESSES);
	else
		vec_each(each, &processes)
			add_unsampled_of(table, *each, &bounds);
}

/* The inventory knows the processes that took no sample in a segment, and what all have mapped. */
static void add_other_mappers(struct table *table, struct row *row, const struct member_list *group)
{
	struct residency residency = { .known = true };
	const unsigned int mappers = footprint_sum_segment(
		&group->memory, table->snapshot->inventory, segment_key(&row->area->mapping),
		&residency.bytes, &residency.exact);
	uint64_t *amounts = residency.bytes.by_id.items;

	row->members = MAX(row->members, mappers);
	if (!amounts)
		return;
	residency.bytes.by_id.items =
		arena_copy(table->text, amounts, residency.bytes.by_id.count * sizeof(*amounts));
	row->residency = arena_copy(table->text, &residency, sizeof(residency));
	free(amounts);
}

static void complete_segments(struct table *table)
{
	AUTO(members_free) struct member_lists groups = { 0 };

	if (!inventory_has(table->snapshot->inventory, INVENTORY_SHARING, 0))
		return;
	members_collect(&groups, table, table->query.focus.grouping);
	vec_each(row, &table->all) {
		const struct member_list *group =
			members_find(&groups, table_owner(table, row->process));

		if (group && may_be_shared(&row->area->mapping))
			add_other_mappers(table, row, group);
	}
}

static void fill(struct table *table)
{
	table_fold(table, BY_BAND, find_row);
	vec_each(cell, &table->snapshot->cells[BY_BAND])
		if (op_is_memory(cell->key.op) && table_wants_cell(table, cell) &&
		    cell_locality(table->snapshot, cell) != NEITHER)
			table_add_to_series(table, &find_row(table, cell)->by_node,
					    table->snapshot->topology.nodes.count,
					    cell->key.mem_node, cell->weight);
	vec_each(cell, &table->snapshot->cells[BY_SPOT])
		if (!(cell->key.flags & SAMPLE_INEXACT) && table_wants_cell(table, cell))
			add_heat(table, find_row(table, cell), cell);
	add_unsampled(table);
	if (table_is_grouped(table))
		complete_segments(table);
}

static void describe(const struct table *table, FILE *out)
{
	const struct value latency = column_read(COL_LATENCY_NS, table, &table->total);
	AUTO_FREE char *mean = column_format(COL_LATENCY_NS, latency);

	describe_subject(table, out);
	fprintf(out, "AVG.LAT: %s%s, ", mean, latency.known ? "ns" : "");
}

/* clang-format off */
const struct view view_areas = {
	.name = "areas",
	.keeps_process = true,
	.slots = (const struct slot[]){
		{ COL_PID, RANK_MAIN }, { COL_COMM, RANK_EXTRA }, SLOTS_OF_GROUP, { COL_START },
		{ COL_SIZE }, { COL_AREA_KIND, RANK_EXTRA, .added = true },
		{ COL_RESIDENT, RANK_EXTRA }, { COL_ACCESS_PCT }, SLOTS_OF_STALLS(RANK_MAIN),
		{ COL_REMOTE_PCT },
		{ COL_MARGIN, RANK_USUAL }, { COL_SAMPLES, RANK_USUAL }, { COL_LOCAL, RANK_DETAIL },
		{ COL_REMOTE, RANK_DETAIL }, { COL_KERNEL_PCT, RANK_DETAIL },
		{ COL_CROSS_SOCKET_PCT, RANK_DATA }, { COL_REMOTE_CACHE, RANK_DATA }, SLOTS_OF_LATENCY,
		SLOTS_OF_PERCENTILES, { COL_HEAT, RANK_MAIN },
		{ COL_ACCESS_NODES, RANK_USUAL },
		{ COL_PAGE_NODES, RANK_USUAL }, { COL_NAME }, { COL_PATH, RANK_DATA },
		{ COL_VARIABLE, RANK_DATA }, { 0 } },
	.legacy = (const struct slot[]){
		{ COL_START, .width = 16 }, { COL_SIZE, .width = 8 }, { COL_ACCESS_PCT, .width = 11 },
		{ COL_LATENCY_NS, .width = 11 }, { COL_NAME, .width = 34 }, { 0 } },
	.footnote = COLUMNS(COL_ACCESS_NODES, COL_PAGE_NODES, COL_RESIDENT, COL_AREA_KIND, COL_NAME),
	.sort = COL_ACCESS_PCT,
	.identity = COLUMNS(COL_NAME),
	.needs = { SAMPLES_EXPECTED, .grouped_inventory = INVENTORY_MEMORY | INVENTORY_SHARING,
		.lookups = true },
	.sums_groups = true,
	.renews_answers = true,
	.fill = fill,
	.title = "Monitoring memory areas",
	.describe = describe,
	.if_empty = "No memory access was sampled in this interval.",
};
/* clang-format on */
