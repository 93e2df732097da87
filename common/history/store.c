#include "common/history/store.h"

#include "common/advice/wording.h"
#include "common/history/packing.h"
#include "common/history/sums.h"

#include <math.h>

/* Of the processes that exited in a period, the busiest keep their rows. The rest go by name. */
#define MOST_EXITED 16
/* No run's serial number has it. */
#define MERGED_SERIAL (UINT64_C(1) << 62)

/* A snapshot with only the detail that is stored. A cell's `thread` is the index of its process. */
struct digest {
	VEC(struct snap_task) processes;
	struct cells cells;
	struct arena text;
};

static int compare_descending(const void *left, const void *right)
{
	return COMPARE(*(const double *)right, *(const double *)left);
}

/* An exited process that ran for no longer than this is merged. It is -1 if none is. */
static double find_merging_limit(const struct snapshot *snapshot)
{
	AUTO_FREE VEC(double) times = { 0 };

	vec_each(process, &snapshot->processes)
		if (process->exited && !process->merged)
			vec_add(&times, fmax(process->run_ns, 0));
	vec_sort(&times, compare_descending);
	return times.count > MOST_EXITED ? times.items[MOST_EXITED] : -1;
}

static void make_anonymous(struct snap_task *process, struct process_names *names)
{
	if (names->service.kind == SERVICE_PROCESS)
		names->service = (struct service){ SERVICE_PROCESS, hash_text(0, process->name), 0,
						   process->name };
	names->service.root = 0;
	names->command_line = NULL;
	process->rank = (struct mpi_rank){ 0 };
	process->id = MERGED_ID;
	process->merged = MAX(process->merged, 1);
	process->serial = 0;
	process->serial = identity_of(process) >> 2 | MERGED_SERIAL;
}

/* Returns the index in the digest of each of the snapshot's processes. */
static uint32_t *digest_processes(struct digest *digest, const struct snapshot *snapshot,
				  const struct storing *storing)
{
	uint32_t *indexes = xcalloc(snapshot->processes.count, sizeof(*indexes));
	const double limit = find_merging_limit(snapshot);
	AUTO_FREE struct intmap merged = { 0 };

	for (size_t i = 0; i < snapshot->processes.count; i++) {
		struct snap_task process = snapshot->processes.items[i];
		struct process_names *names = arena_zeroed(&digest->text, sizeof(*names));
		size_t at = SIZE_MAX;

		if (process.names)
			*names = *process.names;
		if (!storing->arguments)
			names->command_line = NULL;
		if (!names->service.kind)
			names->service = (struct service){ 0 };
		process.names = names;
		process.serial += storing->serial_base;
		if (process.merged || (process.exited && fmax(process.run_ns, 0) <= limit)) {
			make_anonymous(&process, names);
			at = intmap_get_index(&merged, process.serial);
			if (at == SIZE_MAX)
				intmap_put_index(&merged, process.serial, digest->processes.count);
		}
		indexes[i] = (uint32_t)MIN(at, digest->processes.count);
		if (at == SIZE_MAX)
			vec_add(&digest->processes, process);
		else
			sums_add_usage(&digest->processes.items[at], &process);
	}
	return indexes;
}

/* Keeps what a tally and the matrix go by. */
static struct cell_key digest_key(const struct cell_key *key, uint32_t process)
{
	struct cell_key kept = { process,
				 .place = key->place,
				 .mem_node = CELL_NO_NODE,
				 .measure = key->measure,
				 .op = key->op,
				 .flags = key->flags & CELL_BLIND };

	if (key->op == OP_UNRESOLVED)
		kept.flags |= key->flags & SAMPLE_KERNEL;
	if (!op_is_memory(key->op))
		return kept;
	kept.mem_node = key->mem_node;
	if (key->level == LEVEL_TICK || key->level == LEVEL_BEYOND ||
	    (key->op == OP_LOAD && key->level >= LEVEL_REMOTE_CACHE)) {
		kept.level = key->level;
		kept.flags |= key->flags & (SAMPLE_KERNEL | SAMPLE_SAID_REMOTE);
	}
	if (kept.level != LEVEL_BEYOND)
		kept.op = OP_LOAD;
	return kept;
}

static int compare_owners(const void *left, const void *right)
{
	const struct cell *a = left, *b = right;

	return COMPARE(a->key.thread, b->key.thread);
}

static void digest_cells(struct digest *digest, const struct snapshot *snapshot,
			 const uint32_t *indexes)
{
	vec_each(each, &snapshot->cells[BY_BAND]) {
		struct cell cell = *each;

		cell.key = digest_key(&each->key, indexes[cell_owner(snapshot, each)]);
		cells_merge(&digest->cells, &cell, 1);
	}
	vec_sort(&digest->cells.list, compare_owners);
}

static void store_processes(struct database *database, const struct storing *storing,
			    const struct snapshot *snapshot, struct digest *digest)
{
	int64_t id = MS(storing->period.span.from_ns) << USAGE_BITS;
	const bool sampled = snapshot->origin.abilities & CAN_SAMPLE;
	AUTO_FREE struct codec codec = { 0 };
	size_t next = 0;

	vec_each(process, &digest->processes) {
		struct cell *cells = digest->cells.list.items;
		struct moment moment = { 0 };
		double samples = sampled ? 0 : NAN;
		size_t count = 0;

		while (next + count < digest->cells.list.count &&
		       cells[next + count].key.thread == process - digest->processes.items)
			count++;
		codec.bytes.count = 0;
		pack_usage(&codec, process, &count);
		for (; count--; next++) {
			pack_cell(&codec, &cells[next], snapshot->topology.nodes.count);
			sums_add_moment(&moment, &snapshot->topology, &cells[next]);
			samples += op_is_memory(cells[next].key.op) ? (double)cells[next].count : 0;
		}
		codec_seal(&codec);
		identities_store(database, storing->leases, process, storing->period.span);
		EXECUTE(database, "INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?)", WHOLE(id++),
			WHOLE(identity_of(process)), REAL(round(process->run_ns)), BLOB(&codec),
			REAL(samples), REAL(sampled ? round(moment.weight[LOCAL]) : NAN),
			REAL(sampled ? round(moment.weight[REMOTE]) : NAN));
	}
}

/* As one more array in a JSON array. Each has one decimal at most. */
static void put_tuple(FILE *out, const double *numbers, size_t count)
{
	fputs(ftell(out) > 1 ? ",[" : "[", out);
	for (size_t i = 0; i < count; i++) {
		if (isfinite(numbers[i]))
			fprintf(out, "%.15g", round(10 * numbers[i]) / 10);
		else
			fputs("null", out);
		fputc(i + 1 < count ? ',' : ']', out);
	}
}

#define PUT_TUPLE(out, ...)                             \
	put_tuple(out, (const double[]){ __VA_ARGS__ }, \
		  sizeof((double[]){ __VA_ARGS__ }) / sizeof(double))

/* For people who use SQL: numatop itself reads these figures from the blobs. */
static char *describe_nodes(const struct snapshot *snapshot, const struct cells *cells)
{
	const struct topology *topology = &snapshot->topology;
	AUTO_FREE struct moment *sums = xcalloc(topology->nodes.count, sizeof(*sums));
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	vec_each(cell, &cells->list)
		if (cell->key.place < topology->nodes.count)
			sums_add_moment(&sums[cell->key.place], topology, cell);
	fputc('[', out);
	for (size_t i = 0; i < topology->nodes.count; i++) {
		const struct node *node = &topology->nodes.items[i];
		const double *weight = sums[i].weight, known = node->memory.known ? 1 : NAN;

		PUT_TUPLE(out, node->id,
			  100 * snapshot->nodes[i].busy_ns / snapshot->nodes[i].known_ns,
			  known * (double)node->memory.total, known * (double)node->memory.free,
			  100 * weight[REMOTE] / (weight[LOCAL] + weight[REMOTE]));
	}
	fputc(']', out);
	return membuf_close(&buffer);
}

static char *describe_matrix(const struct topology *topology, const struct cells *cells, double all)
{
	const size_t count = topology->nodes.count;
	AUTO_FREE struct cell *pairs = xcalloc(count * count, sizeof(*pairs));
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	vec_each(cell, &cells->list) {
		const size_t at = cell->key.place * count + cell->key.mem_node;

		if (cell->key.place >= count || cell->key.mem_node >= count)
			continue;
		pairs[at].count += cell->count;
		pairs[at].weight +=
			key_locality(topology, &cell->key) == NEITHER ? 0 : cell->weight;
	}
	fputc('[', out);
	for (size_t at = 0; at < count * count; at++) {
		const struct node *from = &topology->nodes.items[at / count],
				  *to = &topology->nodes.items[at % count];

		if (pairs[at].count)
			PUT_TUPLE(out, from->id, to->id, (double)pairs[at].count,
				  100 * pairs[at].weight / all);
	}
	fputc(']', out);
	return membuf_close(&buffer);
}

static void store_machine(struct database *database, int64_t from_ms,
			  const struct snapshot *snapshot, struct digest *digest, double accesses)
{
	AUTO_FREE char *nodes = describe_nodes(snapshot, &digest->cells);
	AUTO_FREE char *matrix = describe_matrix(&snapshot->topology, &digest->cells, accesses);
	AUTO_FREE struct codec codec = { 0 };

	/* Packing only reads it. */
	pack_machine(&codec, (struct snapshot *)snapshot, &digest->processes.count);
	codec_seal(&codec);
	EXECUTE(database, "INSERT INTO machine VALUES (?, ?, ?, ?, ?, ?)", WHOLE(from_ms),
		WORDS(snapshot->origin.source), WORDS(nodes), WORDS(matrix), BLOB(&codec),
		WORDS(snapshot->census.narrow ? "processes" : "machine"));
}

static void store_index(struct database *database, const struct period_row *period,
			const struct moment *total, bool ticks, const struct results *results)
{
	double found_from = NAN, found_until = NAN;
	enum verdict verdict = VERDICT_HEALTHY;

	vec_each(result, &results->list) {
		if (result->kind == RESULT_DOUBT)
			verdict = VERDICT_UNKNOWN;
		if (result->kind == RESULT_FINDING) {
			found_from = fmin(found_from, (double)MS(result->from_ns));
			found_until = fmax(found_until, (double)MS(result->until_ns));
		}
	}
	EXECUTE(database, "INSERT INTO period VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		WHOLE(MS(period->span.from_ns)), WHOLE(MS(period->span.until_ns)),
		WHOLE(period->run), WHOLE(period->level),
		WORDS(verdict_name(isnan(found_from) ? verdict : VERDICT_FINDINGS)),
		REAL(round(total->weight[LOCAL])), REAL(round(total->weight[REMOTE])),
		REAL(ticks ? round(total->all) : NAN), REAL(ticks ? round(total->stall_ns) : NAN),
		REAL(found_from), REAL(found_until), WHOLE(period->basis));
}

void store_late_results(struct database *database, const struct results *results)
{
	results_store(database, results);
	vec_each(result, &results->list)
		if (result->kind == RESULT_FINDING)
			EXECUTE(database,
				"UPDATE period SET verdict = ?3, "
				"found_from_ms = max(from_ms, min(?1, coalesce(found_from_ms, "
				"?1))), "
				"found_until_ms = min(until_ms, max(?2, coalesce(found_until_ms, "
				"?2))) "
				"WHERE from_ms < ?2 AND until_ms > ?1",
				WHOLE(MS(result->from_ns)), WHOLE(MS(result->until_ns)),
				WORDS(verdict_name(VERDICT_FINDINGS)));
}

void store_period(struct database *database, const struct storing *storing,
		  const struct snapshot *snapshot, const struct results *results)
{
	struct digest digest = { 0 };
	AUTO_FREE uint32_t *indexes = digest_processes(&digest, snapshot, storing);
	struct moment total = { 0 };

	digest_cells(&digest, snapshot, indexes);
	vec_each(cell, &digest.cells.list)
		sums_add_moment(&total, &snapshot->topology, cell);
	store_index(database, &storing->period, &total, snapshot->origin.abilities & CAN_TELL_TIME,
		    results);
	store_machine(database, MS(storing->period.span.from_ns), snapshot, &digest,
		      total.weight[LOCAL] + total.weight[REMOTE]);
	store_processes(database, storing, snapshot, &digest);
	results_store(database, results);
	vec_free(&digest.processes);
	cells_free(&digest.cells);
	arena_free(&digest.text);
}

void store_remove(struct database *database, struct period span)
{
	const int64_t from = MS(span.from_ns), until = MS(span.until_ns);

	EXECUTE(database, "DELETE FROM period WHERE from_ms >= ? AND from_ms < ?", WHOLE(from),
		WHOLE(until));
	EXECUTE(database, "DELETE FROM machine WHERE from_ms >= ? AND from_ms < ?", WHOLE(from),
		WHOLE(until));
	EXECUTE(database, "DELETE FROM result WHERE from_ms >= ? AND from_ms < ?", WHOLE(from),
		WHOLE(until));
	EXECUTE(database, "DELETE FROM usage WHERE id >= ? AND id < ?", WHOLE(from << USAGE_BITS),
		WHOLE(until << USAGE_BITS));
}
