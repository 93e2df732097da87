/* The readers of the columns about a node's memory and caches. */
#include "common/table/readers.h"

#include <math.h>

static const struct node_state *state_of(const struct table *table, const struct row *row)
{
	return &table->snapshot->nodes[row->node].state;
}

static struct value read_at(const struct node_state *state, int offset)
{
	return state->intervals ? value_of(*(const double *)((const char *)state + offset))
				: unknown;
}

struct value node_figure(const struct table *table, const struct row *row, int variant)
{
	return read_at(state_of(table, row), variant);
}

struct value node_machine_figure(const struct table *table, const struct row *row, int variant)
{
	return read_at(&table->snapshot->machine, variant);
}

struct value node_pool_bytes(const struct table *table, const struct row *row, int variant)
{
	struct huge_pool sum;

	if (!node_state_sum_pools(state_of(table, row), &sum))
		return unknown;
	return value_of(
		(double)(variant == offsetof(struct huge_pool, free) ? sum.free : sum.total));
}

/* NAN unless it was counted for all of the snapshot's time. */
static double count_of(const struct table *table, const struct node_state *state, int counter)
{
	return state->intervals && state->intervals == table->snapshot->intervals
		       ? state->counts[counter]
		       : NAN;
}

static struct value rate_of(const struct table *table, const struct node_state *state, int counter)
{
	const double seconds = table->snapshot->seconds;

	return seconds > 0 ? value_of(count_of(table, state, counter) / seconds) : unknown;
}

struct value node_count(const struct table *table, const struct row *row, int variant)
{
	return value_of(count_of(table, state_of(table, row), variant));
}

struct value node_rate(const struct table *table, const struct row *row, int variant)
{
	return rate_of(table, state_of(table, row), variant);
}

struct value node_machine_rate(const struct table *table, const struct row *row, int variant)
{
	return rate_of(table, &table->snapshot->machine, variant);
}

static const char *format(const struct table *table, struct value value, enum unit unit)
{
	AUTO_FREE char *text = value_format(value, unit, 0);

	return arena_text(table->text, text);
}

/* As "2M: 3 of 10 free, 1G: 0 of 0 free". */
struct value node_pools(const struct table *table, const struct row *row, int variant)
{
	const struct node_state *state = state_of(table, row);
	const char *list = NULL;

	for (const struct huge_pool *pool = state->pools; pool < state->pools + state->pool_count;
	     pool++) {
		const double size = (double)pool->page_bytes;

		list = arena_printf(table->text, "%s%s%s: %.0f of %.0f free", list ? list : "",
				    list ? ", " : "", format(table, value_of(size), UNIT_BYTES),
				    (double)pool->free / size, (double)pool->total / size);
	}
	return value_of_text(list);
}

/* With sub-NUMA clustering, one cache serves several nodes. */
static bool serves(const struct shared_cache *cache, const struct table *table,
		   const struct row *row)
{
	idset_each(cpu, &cache->cpus)
		if (idset_has(&table->snapshot->topology.nodes.items[row->node].cpus, cpu))
			return true;
	return false;
}

struct value node_l3_domains(const struct table *table, const struct row *row, int variant)
{
	const char *list = NULL;

	vec_each(cache, &table->snapshot->topology.caches)
		if (serves(cache, table, row))
			list = arena_printf(table->text, "%s%s%s", list ? list : "",
					    list ? " " : "", table_id_list(table, &cache->cpus));
	return value_of_text(list);
}

struct value node_l3_size(const struct table *table, const struct row *row, int variant)
{
	double bytes = NAN;

	vec_each(cache, &table->snapshot->topology.caches)
		if (serves(cache, table, row))
			bytes = fmax(bytes, 0) + (double)cache->bytes;
	return value_of(bytes);
}

struct value node_l3_summary(const struct table *table, const struct row *row, int variant)
{
	const struct value domains = node_l3_domains(table, row, 0);

	if (!domains.known)
		return unknown;
	return value_of_text(arena_printf(table->text, "%s in all, for the CPUs %s",
					  format(table, node_l3_size(table, row, 0), UNIT_BYTES),
					  domains.text));
}

static const char *machine_rate(const struct table *table, enum vm_counter counter)
{
	return format(table, rate_of(table, &table->snapshot->machine, counter), UNIT_NUMBER);
}

struct value node_balancing_summary(const struct table *table, const struct row *row, int variant)
{
	if (!table->snapshot->machine.intervals)
		return unknown;
	return value_of_text(arena_printf(
		table->text,
		"All nodes: %s hint faults/s; pages/s: %s moved, %s promoted, %s demoted",
		machine_rate(table, VM_HINT_FAULTS), machine_rate(table, VM_MIGRATED),
		machine_rate(table, VM_PROMOTED), machine_rate(table, VM_DEMOTED)));
}

struct value node_reclaim_summary(const struct table *table, const struct row *row, int variant)
{
	const struct node_state *machine = &table->snapshot->machine;

	if (!machine->intervals)
		return unknown;
	return value_of_text(arena_printf(
		table->text,
		"All nodes: %s pages/s (%s direct); swap %s in, %s out; zone_reclaim_mode %s",
		machine_rate(table, VM_RECLAIMED), machine_rate(table, VM_DIRECTLY_RECLAIMED),
		machine_rate(table, VM_SWAPPED_IN), machine_rate(table, VM_SWAPPED_OUT),
		format(table, value_of(machine->zone_reclaim_mode), UNIT_NUMBER)));
}
