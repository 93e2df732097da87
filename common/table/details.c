/* The readers of the columns that describe code, areas, data objects and pairs of nodes. */
#include "common/lookup/lookups.h"
#include "common/table/object_names.h"
#include "common/table/readers.h"
#include "common/table/trend.h"

#include "common/util/text.h"

#include <math.h>

#define MOST_HITS 4096
/* Twice the largest heap that malloc gives a thread. */
#define LEAST_GUEST_RAM (UINT64_C(128) << 20)

struct value detail_payload(const struct table *table, const struct row *row, int variant)
{
	return value_of(*(const double *)((const char *)row->payload + variant));
}

struct value detail_members(const struct table *table, const struct row *row, int variant)
{
	return row->members ? value_of(row->members) : unknown;
}

struct value detail_text(const struct table *table, const struct row *row, int variant)
{
	return value_of_text(*(const char *const *)((const char *)row->payload + variant));
}

struct value detail_group(const struct table *table, const struct row *row, int variant)
{
	if (row->group || !row->process)
		return value_of_text(row->group);
	return value_of_text(table_group_label(table, row->process));
}

struct value detail_command_line(const struct table *table, const struct row *row, int variant)
{
	const struct process_names *names = row->process ? row->process->names : NULL;

	return value_of_text(names ? names->command_line : NULL);
}

static bool is_guest_ram(const struct row *row)
{
	const struct mapping *mapping = &row->area->mapping;

	return process_is_qemu(row->process->name) && !mapping->executable &&
	       mapping->end - mapping->start >= LEAST_GUEST_RAM &&
	       strcmp(mapping->name, "[heap]") != 0 &&
	       strncmp(mapping->name, "/dev/vfio", 9) != 0 && !strstr(mapping->name, "anon_inode:");
}

struct value detail_area_kind(const struct table *table, const struct row *row, int variant)
{
	const char *name = row->area->mapping.name;

	if (!row->end)
		return unknown;
	if (is_guest_ram(row))
		return value_of_text("guest-ram");
	if (segment_name_is_shared(name))
		return value_of_text("shared");
	if (text_starts(name, "/anon_hugepage") || text_starts(name, "/dev/hugepages"))
		return value_of_text("huge");
	return value_of_text(*name == '/' ? "file" : "private");
}

struct value detail_sampled(const struct table *table, const struct row *row, int variant)
{
	struct value value = detail_payload(table, row, variant);

	value.estimated = *table->snapshot->origin.bias;
	return value;
}

struct value detail_estimate(const struct table *table, const struct row *row, int variant)
{
	struct value value = detail_payload(table, row, variant);

	value.estimated = true;
	return value;
}

struct value detail_pids(const struct table *table, const struct row *row, int variant)
{
	const struct advice_row *advice = row->payload;

	return (struct value){ true, .number = (double)advice->pid_count, .series = advice->pids,
			       .count = advice->pid_count };
}

/* Weights, which may be NULL, as percentages of their sum. It sorts by the largest. */
static struct value percentages(const struct table *table, const double *weights, size_t count)
{
	struct value value = { .count = count, .nodes = &table->snapshot->topology };
	double sum = 0, *series;

	for (size_t i = 0; weights && i < count; i++)
		sum += weights[i];
	if (!weights || sum <= 0)
		return unknown;
	series = table_numbers(table, count);
	for (size_t i = 0; i < count; i++) {
		series[i] = 100 * weights[i] / sum;
		value.number = fmax(value.number, series[i]);
	}
	value.known = true;
	value.series = series;
	return value;
}

struct value detail_strip(const struct table *table, const struct row *row, int variant)
{
	return percentages(table, row->strip, STRIP_BINS);
}

struct value detail_trend(const struct table *table, const struct row *row, int variant)
{
	const double *series =
		table->query.trends ? trends_of(table->query.trends, row->key) : NULL;
	struct value value = { .known = series,
			       .series = series,
			       .count = TREND_LENGTH,
			       .text = series ? NULL : " " };

	for (size_t i = 0; series && i < TREND_LENGTH; i++)
		value.number += fmax(series[i], 0);
	if (series)
		value.alarm = column_read(COL_REMOTE_PCT, table, row).alarm;
	return value;
}

static const struct answer *ask_about_area(const struct table *table, const struct row *row,
					   enum subject subject, uint64_t address)
{
	return row->end ? site_ask(table, subject, row->process, row->area, address) : NULL;
}

struct value detail_variable(const struct table *table, const struct row *row, int variant)
{
	struct variable {
		const char *name;
		double weight;
	} *best = NULL;
	AUTO_FREE struct intmap variables = { 0 };
	AUTO(arena_free) struct arena memory = { 0 };
	size_t count = 0;

	for (const struct hit *hit = row->hits; hit && count++ < MOST_HITS; hit = hit->next) {
		const struct answer *answer =
			ask_about_area(table, row, ABOUT_VARIABLE, hit->address);
		struct variable *variable;

		if (!answer || !answer->variable.name)
			continue;
		variable = intmap_obtain(&variables, hash_text(0, answer->variable.name),
					 sizeof(*variable), &memory);
		variable->name = answer->variable.name;
		variable->weight += hit->weight;
		if (!best || variable->weight > best->weight)
			best = variable;
	}
	return value_of_text(best ? best->name : NULL);
}

struct value detail_area_name(const struct table *table, const struct row *row, int variant)
{
	const struct value variable = detail_variable(table, row, 0);
	struct value value = value_of_text(row->label);

	if (variable.known)
		value.text =
			arena_printf(table->text, "%s:%s", row->area->mapping.file, variable.text);
	/* In text, no column can be added after this one. */
	if (row->members > 1 && row->end && !table->query.on_screen)
		value.lead = arena_printf(table->text, "%u processes: ", row->members);
	else if (row->area && is_guest_ram(row))
		value.lead = "guest RAM: ";
	return value;
}

struct value detail_access_nodes(const struct table *table, const struct row *row, int variant)
{
	return percentages(table, row->by_node, table->snapshot->topology.nodes.count);
}

static const struct residency *residency_of(const struct table *table, const struct row *row)
{
	const struct answer *answer;

	if (row->residency)
		return row->residency;
	/* The pid of a process that has gone may be another's by now. */
	answer = row->process->exited ? NULL : ask_about_area(table, row, ABOUT_PLACEMENT, 0);
	return answer && answer->residency.known ? &answer->residency : NULL;
}

/* What is looked up for a row of several processes is what one of them has mapped. */
static bool is_estimate(const struct row *row, const struct residency *residency)
{
	return !residency->exact || (row->members > 1 && !row->residency);
}

struct value detail_page_nodes(const struct table *table, const struct row *row, int variant)
{
	const struct topology *topology = &table->snapshot->topology;
	const struct residency *residency = residency_of(table, row);
	struct value value;
	double *bytes;

	if (!residency)
		return unknown;
	bytes = table_numbers(table, topology->nodes.count);
	for (size_t i = 0; i < topology->nodes.count; i++)
		bytes[i] = (double)node_bytes_of(&residency->bytes, topology->nodes.items[i].id);
	value = percentages(table, bytes, topology->nodes.count);
	value.estimated = value.known && is_estimate(row, residency);
	return value;
}

struct value detail_resident(const struct table *table, const struct row *row, int variant)
{
	const struct residency *residency = residency_of(table, row);
	struct value value = value_of(0);

	if (!residency)
		return unknown;
	value.number = (double)node_bytes_total(&residency->bytes);
	value.estimated = is_estimate(row, residency);
	return value;
}

struct value detail_mem_node(const struct table *table, const struct row *row, int variant)
{
	if (row->mem_node == NO_NODE)
		return (struct value){ .text = row->label };
	return value_of(table->snapshot->topology.nodes.items[row->mem_node].id);
}

struct value detail_distance(const struct table *table, const struct row *row, int variant)
{
	const struct topology *topology = &table->snapshot->topology;
	const int distance =
		topology->distances[row->node * (int)topology->nodes.count + row->mem_node];

	return distance ? value_of(distance) : unknown;
}

struct value detail_pair_ns(const struct table *table, const struct row *row, int variant)
{
	return value_of(
		snapshot_probe_ns(table->snapshot, (size_t)row->node, (size_t)row->mem_node));
}

struct value detail_function(const struct table *table, const struct row *row, int variant)
{
	return (struct value){ .known = row->site.function,
			       .text = row->site.label,
			       .lead = row->lead };
}

struct value detail_function_start(const struct table *table, const struct row *row, int variant)
{
	return (struct value){ .known = row->site.start, .address = row->site.start };
}

struct value detail_source(const struct table *table, const struct row *row, int variant)
{
	if (!row->site.file)
		return unknown;
	return value_of_text(
		arena_printf(table->text, "%s:%d", basename(row->site.file), row->site.line));
}

struct value detail_line(const struct table *table, const struct row *row, int variant)
{
	return row->site.line ? value_of(row->site.line) : unknown;
}

struct value detail_depth(const struct table *table, const struct row *row, int variant)
{
	return value_of(row->depth);
}

struct value detail_source_text(const struct table *table, const struct row *row, int variant)
{
	const struct snap_area *area =
		row->code && row->site.file ? &table->snapshot->areas.items[row->code->area] : NULL;
	const struct answer *answer =
		area ? site_ask(table, ABOUT_SOURCE_TEXT, row->process, area, row->code->address)
		     : NULL;

	return value_of_text(answer ? answer->text : NULL);
}

struct value object_label(const struct table *table, const struct row *row, int variant)
{
	struct value value = value_of_text(row->object_label);

	value.estimated = row->object_is_estimate;
	value.lead = value.known && value.estimated ? "~" : NULL;
	return value;
}

struct value object_size(const struct table *table, const struct row *row, int variant)
{
	struct value value = value_of(((const struct object_row *)row->payload)->size);

	value.estimated = row->object_is_estimate;
	return value;
}

struct value object_touched_at(const struct table *table, const struct row *row, int variant)
{
	return value_of_text(
		site_brief(table, &((const struct object_row *)row->payload)->touched));
}

struct value object_type(const struct table *table, const struct row *row, int variant)
{
	return (struct value){ .known = ((const struct field_row *)row->payload)->type,
			       .text = row->object_label };
}

struct value object_line(const struct table *table, const struct row *row, int variant)
{
	const int line = *(const int *)((const char *)row->payload + variant);

	return line ? value_of(line) : unknown;
}

struct value object_nodes(const struct table *table, const struct row *row, int variant)
{
	return percentages(table, *(const double *const *)((const char *)row->payload + variant),
			   table->snapshot->topology.nodes.count);
}
