/* The readers of the columns that come from the inventory. */
#include "common/table/readers.h"

#include <math.h>

/* A small process is mostly libraries, which are wherever they were first read. */
#define NOTABLE_REMOTE_BYTES (16.0 * (1 << 20))

struct value listed_bytes_by_node(const struct table *table, const struct row *row, int variant)
{
	const struct placement_row *placement = row->payload;
	struct value value = { .known = placement->resident[variant],
			       .estimated = placement->estimated,
			       .series = placement->resident[variant],
			       .count = table->snapshot->topology.nodes.count,
			       .nodes = &table->snapshot->topology,
			       .local = placement->runs_there };

	for (size_t i = 0; value.known && i < value.count; i++)
		value.number += value.series[i];
	return value;
}

/* In a row for one node, that node's part. */
struct value listed_bytes(const struct table *table, const struct row *row, int variant)
{
	const struct value by_node = listed_bytes_by_node(table, row, variant);
	struct value value;

	if (!by_node.known)
		return unknown;
	value = value_of(row->node == NO_NODE ? by_node.number : by_node.series[row->node]);
	/* That a process has none of a kind comes from the kernel's own totals. */
	value.estimated = by_node.estimated && by_node.number > 0;
	return value;
}

struct value listed_remote_pct(const struct table *table, const struct row *row, int variant)
{
	const struct value all = listed_bytes_by_node(table, row, MEMORY_KINDS);
	struct value value;
	double remote = 0;

	if (!all.known || !all.local || all.number <= 0)
		return unknown;
	for (size_t i = 0; i < all.count; i++)
		remote += all.local[i] ? 0 : all.series[i];
	value = value_of(100 * remote / all.number);
	value.estimated = all.estimated;
	if (remote >= NOTABLE_REMOTE_BYTES && value.number >= RAISED_PCT)
		value.alarm = value.number >= HIGH_PCT ? ALARM_HIGH : ALARM_RAISED;
	return value;
}

static const struct inventory_thread *thread_of(const struct row *row)
{
	return inventory_find_thread(row->process->entry, row->thread->id);
}

struct value listed_thread_node(const struct table *table, const struct row *row, int variant)
{
	const struct inventory_thread *thread = thread_of(row);

	return thread && thread->node != NO_NODE ? value_of(thread->node) : unknown;
}

struct value listed_thread_cpus(const struct table *table, const struct row *row, int variant)
{
	return thread_of(row) ? value_of_text(table_id_list(table, &thread_of(row)->affinity))
			      : unknown;
}

struct value listed_thread_policy(const struct table *table, const struct row *row, int variant)
{
	return thread_of(row) ? value_of_text(thread_of(row)->policy) : unknown;
}

struct value listed_vcpu(const struct table *table, const struct row *row, int variant)
{
	return thread_of(row) ? value_of(thread_of(row)->is_vcpu) : unknown;
}

struct value listed_crossing(const struct table *table, const struct row *row, int variant)
{
	static const char *const words[2][2] = { { "no", "users" }, { "irqs", "irqs,users" } };
	const struct device_row *device = row->payload;
	const bool irqs = device->irqs_cross > 0, users = device->users_cross > 0;
	struct value value = value_of_text(words[irqs][users]);

	if (isnan(device->irqs_cross) && !users)
		return unknown;
	value.alarm = irqs || users ? ALARM_RAISED : ALARM_NONE;
	return value;
}

struct value listed_users(const struct table *table, const struct row *row, int variant)
{
	const struct device *device = ((const struct device_row *)row->payload)->device;
	double *pids;

	if (!device->users_known)
		return unknown;
	pids = table_numbers(table, device->users.count + 1);
	for (size_t i = 0; i < device->users.count; i++)
		pids[i] = device->users.items[i];
	return (struct value){ .known = true, .series = pids, .count = device->users.count };
}
