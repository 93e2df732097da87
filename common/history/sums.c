#include "common/history/sums.h"

#include "common/history/identities.h"
#include "common/history/packing.h"

#include <math.h>

#define OUT_OF_SCOPE UINT32_MAX

/* It goes from the last period to the first, so the names that it meets first are the latest. */
struct summing {
	struct database *database;
	const struct scope *scope;
	struct snapshot *sum;
	struct cells cells;
	struct intmap by_identity, by_serial, by_looks; /* Indexes of processes. */
	struct intmap service_names;			/* By key. */
};

void sums_add_usage(struct snap_task *sum, const struct snap_task *more)
{
	if (!isnan(more->run_ns))
		sum->run_ns = fmax(sum->run_ns, 0) + more->run_ns;
	sum->estimated |= more->estimated;
	sum->exited |= more->exited;
	sum->stalls_disputed |= more->stalls_disputed;
	sum->merged += more->merged;
}

void sums_add_moment(struct moment *moment, const struct topology *topology,
		     const struct cell *cell)
{
	const enum locality locality = key_locality(topology, &cell->key);

	if (cell->key.measure != MEASURE_MEMORY)
		return;
	moment->all += cell->weight;
	moment->stall_ns += cell->key.level == LEVEL_TICK ? cell->ns : 0;
	if (locality != NEITHER) {
		moment->weight[locality] += cell->weight;
		moment->square += cell->square;
	}
}

static bool are_alike(const struct snapshot *a, const struct snapshot *b)
{
	bool alike = a->topology.nodes.count == b->topology.nodes.count &&
		     strcmp(a->origin.source, b->origin.source) == 0 &&
		     strcmp(a->origin.measures, b->origin.measures) == 0 &&
		     strcmp(a->origin.fills, b->origin.fills) == 0 &&
		     strcmp(a->origin.bias, b->origin.bias) == 0;

	for (size_t i = 0; alike && i < a->topology.nodes.count; i++)
		alike = a->topology.nodes.items[i].id == b->topology.nodes.items[i].id;
	return alike;
}

static void add_state(struct node_state *sum, struct node_state earlier)
{
	if (sum->intervals)
		node_state_add(&earlier, sum);
	*sum = earlier;
}

static void add_node(struct snap_node *sum, const struct snap_node *earlier)
{
	sum->busy_ns += earlier->busy_ns;
	sum->known_ns += earlier->known_ns;
	sum->clock_hz = sum->clock_hz ?: earlier->clock_hz;
	sum->sampled_cpus = MAX(sum->sampled_cpus, earlier->sampled_cpus);
	sum->traffic.read += earlier->traffic.read;
	sum->traffic.written += earlier->traffic.written;
	sum->traffic.total += earlier->traffic.total;
	sum->traffic_intervals += earlier->traffic_intervals;
	add_state(&sum->state, earlier->state);
}

static void add_machine(struct snapshot *sum, const struct snapshot *earlier)
{
	const double part = earlier->seconds / (sum->seconds + earlier->seconds);

	sum->seconds += earlier->seconds;
	sum->intervals += earlier->intervals;
	sum->coverage += part * (earlier->coverage - sum->coverage);
	sum->watched += part * (earlier->watched - sum->watched);
	sum->unsampled += part * (earlier->unsampled - sum->unsampled);
	sum->disputed += part * (earlier->disputed - sum->disputed);
	sum->end = MAX(sum->end, earlier->end);
	sum->origin.abilities &= earlier->origin.abilities;
	sum->census.narrow |= earlier->census.narrow;
	sample_counts_add(&sum->counts, &earlier->counts);
	add_state(&sum->machine, earlier->machine);
	for (size_t i = 0; i < sum->topology.nodes.count; i++)
		add_node(&sum->nodes[i], &earlier->nodes[i]);
}

/* The key of a service that is no cgroup comes from a pid, which another may have had before. */
static void tell_services_apart(struct summing *summing, struct snap_task *process)
{
	struct process_names names = process->names ? *process->names : (struct process_names){ 0 };
	const char *known = intmap_get(&summing->service_names, names.service.key);

	if (!names.service.kind || names.service.kind == SERVICE_UNIT ||
	    names.service.kind == SERVICE_CONTAINER)
		return;
	if (!known) {
		intmap_put(&summing->service_names, names.service.key, (char *)names.service.name);
	} else if (strcmp(known, names.service.name) != 0) {
		names.service.key = hash_text(names.service.key, names.service.name);
		process->names = arena_copy(&summing->sum->text, &names, sizeof(names));
	}
}

/* A process that outlived a run of numatop has another serial number in the next. */
static size_t find_process(struct summing *summing, struct snap_task process, bool exited)
{
	struct snapshot *sum = summing->sum;
	const uint64_t looks =
		hash_text(hash_text((uint64_t)process.id, process.name), process.cgroup ?: "");
	size_t at = intmap_get_index(&summing->by_serial, process.serial);

	if (at == SIZE_MAX && !exited) {
		at = intmap_get_index(&summing->by_looks, looks);
		if (at != SIZE_MAX &&
		    !((sum->processes.items[at].serial ^ process.serial) >> SERIAL_BITS))
			at = SIZE_MAX;
	}
	if (at == SIZE_MAX) {
		at = sum->processes.count;
		tell_services_apart(summing, &process);
		vec_add(&sum->processes, process);
		intmap_put_index(&summing->by_looks, looks, at);
	}
	intmap_put_index(&summing->by_serial, process.serial, at);
	return at;
}

static size_t index_of(struct summing *summing, uint64_t id, bool exited)
{
	size_t at = intmap_get_index(&summing->by_identity, id);

	if (at == SIZE_MAX) {
		const struct snap_task process =
			identities_load(summing->database, id, &summing->sum->text);

		at = identity_is_in_scope(&process, summing->scope)
			     ? find_process(summing, process, exited)
			     : OUT_OF_SCOPE;
		intmap_put_index(&summing->by_identity, id, at);
	}
	return at;
}

static void add_usage(struct summing *summing, sqlite3_stmt *row, struct moment *moment)
{
	struct snapshot *sum = summing->sum;
	struct codec codec = database_blob(row, 2, NULL);
	struct snap_task usage = { .run_ns = database_real(row, 1) };
	size_t cells = 0, at;

	pack_usage(&codec, &usage, &cells);
	at = index_of(summing, (uint64_t)sqlite3_column_int64(row, 0), usage.exited);
	if (at != OUT_OF_SCOPE)
		sums_add_usage(&sum->processes.items[at], &usage);
	while (at != OUT_OF_SCOPE && cells--) {
		struct cell cell = { .key = { (uint32_t)at, .mem_node = CELL_NO_NODE } };

		pack_cell(&codec, &cell, sum->topology.nodes.count);
		sums_add_moment(moment, &sum->topology, &cell);
		cells_merge(&summing->cells, &cell, 1);
	}
	database_expect(summing->database, !codec.damaged);
}

/* Spreads a period evenly over the bins that it covers. */
static void add_to_timeline(struct timeline *timeline, uint64_t start_ns, struct period period,
			    const struct moment *moment)
{
	const uint64_t bin_ns = TIMELINE_TICK_NS << timeline->shift;

	for (size_t i = (period.from_ns - start_ns) / bin_ns;
	     i < timeline->count && start_ns + i * bin_ns < period.until_ns; i++) {
		const struct period bin = { start_ns + i * bin_ns, start_ns + (i + 1) * bin_ns };
		const double part = (double)periods_overlap(bin, period) /
				    (double)(period.until_ns - period.from_ns);

		timeline->bins[i].all += part * moment->all;
		timeline->bins[i].stall_ns += part * moment->stall_ns;
		timeline->bins[i].weight[LOCAL] += part * moment->weight[LOCAL];
		timeline->bins[i].weight[REMOTE] += part * moment->weight[REMOTE];
		timeline->bins[i].square += part * moment->square;
	}
}

static struct moment add_processes(struct summing *summing, int64_t from_ms, size_t count)
{
	struct database *database = summing->database;
	sqlite3_stmt *row =
		SELECT(database, "SELECT process, run_ns, data FROM usage WHERE id >= ? AND id < ?",
		       WHOLE(from_ms << USAGE_BITS), WHOLE((from_ms + 1) << USAGE_BITS));
	struct moment moment = { 0 };

	for (; database_row(database, row); count--)
		add_usage(summing, row, &moment);
	database_expect(database, count == 0);
	return moment;
}

static struct snapshot *load_machine(struct database *database, int64_t from_ms, size_t *processes)
{
	sqlite3_stmt *row =
		SELECT(database, "SELECT data FROM machine WHERE from_ms = ?", WHOLE(from_ms));
	struct snapshot *snapshot = xcalloc(1, sizeof(*snapshot));
	struct codec codec = database_row(database, row) ? database_blob(row, 0, &snapshot->text)
							 : codec_unpack(NULL, 0, NULL);

	snapshot->references = 1;
	pack_machine(&codec, snapshot, processes);
	database_expect(database, !codec.damaged && snapshot->seconds > 0);
	return snapshot;
}

static void complete(struct snapshot *sum, struct cells *cells)
{
	vec_each(process, &sum->processes) {
		vec_add(&sum->threads, *process);
		vec_last(&sum->threads)->process = (uint32_t)(process - sum->processes.items);
	}
	while (sum->areas.count < AREA_FIRST)
		vec_add(&sum->areas, (struct snap_area){ .mapping.name = "" });
	vec_copy(&sum->cells[BY_BAND], &cells->list);
	sum->origin.recorded = sum->origin.from_history = true;
}

struct snapshot *sums_load(struct database *database, struct period_rows *periods,
			   const struct scope *scope)
{
	const uint64_t start_ns = periods->list.items[0].span.from_ns,
		       end_ns = vec_last(&periods->list)->span.until_ns;
	struct summing summing = { database, scope };
	struct timeline timeline = { .count = 1 };

	timeline_at(&timeline,
		    (uint32_t)MIN((end_ns - 1 - start_ns) / TIMELINE_TICK_NS, UINT32_MAX));
	for (size_t i = periods->list.count; i-- && !database->failure;) {
		struct period *span = &periods->list.items[i].span;
		size_t count = 0;
		struct snapshot *part = load_machine(database, MS(span->from_ns), &count);

		summing.sum = summing.sum ?: snapshot_hold(part);
		if (are_alike(summing.sum, part)) {
			const struct moment moment =
				add_processes(&summing, MS(span->from_ns), count);

			add_to_timeline(&timeline, start_ns, *span, &moment);
			if (part != summing.sum)
				add_machine(summing.sum, part);
		} else {
			span->until_ns = 0;
		}
		snapshot_release(part);
	}
	vec_keep(row, &periods->list, row->span.until_ns);
	if (summing.sum && !database->failure) {
		complete(summing.sum, &summing.cells);
		summing.sum->timeline = timeline;
		summing.sum->wall_ns = end_ns;
	} else {
		snapshot_release(summing.sum);
		summing.sum = NULL;
	}
	cells_free(&summing.cells);
	intmap_clear(&summing.by_identity, NULL);
	intmap_clear(&summing.by_serial, NULL);
	intmap_clear(&summing.by_looks, NULL);
	intmap_clear(&summing.service_names, NULL);
	return summing.sum;
}
