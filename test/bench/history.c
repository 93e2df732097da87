/*
 * Writes a history of a generated machine, with the writer that numatop uses, and times the reader
 * on it. Each service is a unit with one process, which is 2% remote. It prints what it generated
 * and what it measured, as KEY=VALUE.
 *
 * usage: bench-history [OPTION]... FILE [DAYS [SERVICES [MIB]]]
 *   -n COUNT    so many intervals of 15 s, in place of DAYS; the reader is then not timed
 *   -s SECONDS  when the first starts, since 1970 (2026-12-21 00:00 UTC)
 *   -i INDEX    from that interval on, svc1.service is 90% remote and misplaced for a minute
 *   -u INDEX    in that interval it has too few samples
 *   -c COUNT    so many more processes start and exit in each interval
 *   -N NODES    (2)
 *   -p NAME     the name of svc1.service's process (worker1)
 */
#include "common/history/history.h"

#include "common/advice/wording.h"
#include "common/history/writer.h"

#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#define INTERVAL_NS (15 * NS_PER_S)
#define INCIDENT_INTERVALS 4
#define FIRST_PID 1000
#define PERIOD 65537
#define TRIALS 50
#define CHART_POINTS 200

struct generated {
	struct history_config config;
	long intervals, services, start_s, incident, unsure, churn, nodes;
	const char *name;
	uint64_t samples, peak_bytes, write_ns, slowest_ns, failures;
};

static void check(int status, const struct error *error)
{
	if (status && status != -ENOENT) {
		error_print(error->text);
		exit(1);
	}
}

static void add_cell(struct snapshot *snapshot, struct cell_key key, uint64_t count)
{
	const double weight = (double)count * PERIOD;
	const double cycles = key.op ? (key.place == key.mem_node ? 300 : 500) * weight : 0;

	vec_add(&snapshot->cells[BY_BAND],
		(struct cell){ key, count, weight, weight * PERIOD, { cycles }, cycles / 3 });
	if (key.op) {
		snapshot->counts.total += count;
		snapshot->counts.memory += count;
	}
}

/* It runs on two nodes, and has hits and counters beside its accesses. */
static void add_cells(struct snapshot *snapshot, uint32_t thread, uint64_t scale,
		      uint64_t remote_pct)
{
	const size_t nodes = snapshot->topology.nodes.count;

	for (size_t side = 0; side < 2; side++) {
		const uint16_t here = (uint16_t)((thread + side) % nodes),
			       there = (uint16_t)((here + 1) % nodes);
		struct cell_key key = { thread, .place = here, .mem_node = here, .op = OP_LOAD,
					.level = LEVEL_DRAM };

		add_cell(snapshot, key, scale * (100 - remote_pct));
		key.mem_node = there;
		add_cell(snapshot, key, scale * remote_pct);
		key.level = LEVEL_L2;
		add_cell(snapshot, key, scale * 40);
		for (unsigned int measure = MEASURE_RMA; measure <= MEASURE_INSTRUCTIONS; measure++)
			add_cell(snapshot,
				 (struct cell_key){ thread, .place = here, .mem_node = CELL_NO_NODE,
						    .measure = (uint8_t)measure },
				 scale * 10 * measure);
	}
}

static struct snap_task *add_process(struct snapshot *snapshot, uint64_t serial, const char *name,
				     const char *unit)
{
	const struct process_names names = { { SERVICE_UNIT, hash_text(0, unit), 0, unit },
					     "root",
					     "worker --secret" };

	vec_add(&snapshot->threads,
		(struct snap_task){ .process = (uint32_t)snapshot->processes.count });
	vec_add(&snapshot->processes,
		(struct snap_task){ serial + 1, (int)(FIRST_PID + serial % 30000), .name = name,
				    .cgroup =
					    arena_printf(&snapshot->text, "/system.slice/%s", unit),
				    .run_ns = INTERVAL_NS / 2.0,
				    .names = process_names_copy(&names, &snapshot->text) });
	return vec_last(&snapshot->processes);
}

static void add_nodes(struct snapshot *snapshot, size_t count)
{
	vec_extend(&snapshot->topology.nodes, count);
	snapshot->topology.distances = xcalloc(count * count, sizeof(int));
	snapshot->probe_ns = xcalloc(count * count, sizeof(double));
	snapshot->nodes = xcalloc(count, sizeof(*snapshot->nodes));
	for (size_t i = 0; i < count; i++) {
		struct node *node = &snapshot->topology.nodes.items[i];

		*node = (struct node){ (int)i, (int)i,
				       .memory = { UINT64_C(64) << 30, 1 << 30, .known = true } };
		for (int cpu = 0; cpu < 64; cpu++)
			idset_add(&node->cpus, 64 * (int)i + cpu);
		snapshot->nodes[i] = (struct snap_node){ INTERVAL_NS, 2 * INTERVAL_NS, 3e9, 64 };
	}
	for (size_t pair = 0; pair < count * count; pair++)
		snapshot->probe_ns[pair] = NAN;
}

static bool is_in_incident(const struct generated *plan, long index)
{
	return plan->incident >= 0 && index >= plan->incident &&
	       index < plan->incident + INCIDENT_INTERVALS;
}

static struct snapshot *generate(const struct generated *plan, long index)
{
	struct snapshot *snapshot = xcalloc(1, sizeof(*snapshot));
	struct arena *text = &snapshot->text;

	*snapshot = (struct snapshot){
		.references = 1,
		.wall_ns = (uint64_t)plan->start_s * NS_PER_S + (uint64_t)(index + 1) * INTERVAL_NS,
		.from_ns = (uint64_t)index * INTERVAL_NS,
		.until_ns = (uint64_t)(index + 1) * INTERVAL_NS,
		.seconds = (double)INTERVAL_NS / NS_PER_S,
		.intervals = 1,
		.origin = { "ibs", "loads served by memory", "any-fill",
			    .abilities = ((CAN_COUNT_INSTRUCTIONS << 1) - 1) | CAN_TELL_LEVEL |
					 CAN_TELL_NS | CAN_TELL_MACHINE },
		.coverage = 1,
		.watched = 1,
	};
	add_nodes(snapshot, (size_t)plan->nodes);
	for (uint32_t i = 0; i < plan->services; i++) {
		add_process(snapshot, i, i == 1 ? plan->name : arena_printf(text, "worker%u", i),
			    arena_printf(text, "svc%u.service", i));
		add_cells(snapshot, i, 1 + HASH_WORDS(0, i, (uint64_t)index) % 9,
			  i == 1 && is_in_incident(plan, index) ? 90 : 2);
	}
	for (long i = 0; i < plan->churn; i++) {
		struct snap_task *process =
			add_process(snapshot, (uint64_t)(plan->services + index * plan->churn + i),
				    "cc1", "build.service");

		process->exited = true;
		process->run_ns = (double)(i + 1) * NS_PER_MS;
		add_cells(snapshot, (uint32_t)(plan->services + i), 1, 2);
	}
	return snapshot;
}

static void append(struct history_writer *writer, const struct generated *plan,
		   const struct snapshot *snapshot, long index)
{
	const struct snap_task *process = &snapshot->processes.items[MIN(1, plan->services - 1)];
	struct unadvised doubt = { process, REASON_TOO_FEW_SAMPLES };
	struct advice_row finding = { 0.25,
				      2,
				      2,
				      basis_name(BASIS_SAMPLES),
				      "Its pages are on another node.",
				      "migratepages 1001 1 0" };
	struct row row = { 1, process, .label = cause_name(CAUSE_MISPLACED),
			   .run_ns = process->run_ns, .payload = &finding };
	struct advice advice = { snapshot, VERDICT_HEALTHY,
				 .unadvised = { &doubt, index == plan->unsure } };
	const struct table table = { snapshot, .inputs.advice = &advice,
				     .all = { &row, is_in_incident(plan, index) } };

	vec_each(cell, &snapshot->cells[BY_BAND])
		if (table.all.count && cell_process(snapshot, cell) == process)
			tally_add(&row.tally, snapshot, cell);
	history_append(writer, snapshot, &table, NULL);
}

static uint64_t size_of(const char *path, const char *ending)
{
	AUTO_FREE char *name = xasprintf("%s%s", path, ending);
	struct stat file;

	return stat(name, &file) ? 0 : (uint64_t)file.st_size;
}

static void write_all(struct generated *plan)
{
	const char *path = plan->config.path;
	struct history_writer *writer;
	struct error error;

	check(history_writer_open(&writer, &plan->config, &error) ? -1 : 0, &error);
	for (long index = 0; index < plan->intervals; index++) {
		struct snapshot *snapshot = generate(plan, index);
		uint64_t ns = clock_read(CLOCK_THREAD_CPUTIME_ID), bytes;

		append(writer, plan, snapshot, index);
		ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - ns;
		bytes = size_of(path, "") + size_of(path, "-wal") + size_of(path, "-shm");
		plan->write_ns += ns;
		plan->slowest_ns = MAX(plan->slowest_ns, ns);
		plan->peak_bytes = MAX(plan->peak_bytes, bytes);
		plan->samples += snapshot->counts.total;
		snapshot_release(snapshot);
	}
	plan->failures = history_failures(writer);
	history_writer_close(writer);
}

enum trial_kind { TRIAL_SEEK, TRIAL_CHART, TRIAL_FINDING, TRIAL_KINDS };

/* It opens the file each time, so that SQLite has nothing in its cache. */
static double time_ms(const char *path, enum trial_kind kind, int trial)
{
	const uint64_t began = clock_now();
	const struct scope scope = { 0 };
	struct history_point points[CHART_POINTS];
	struct snapshot *snapshot = NULL;
	struct period extent, found;
	struct history *history;
	struct error error;
	uint64_t at;

	check(history_open(&history, path, &scope, &error)
		      ? -1
		      : history_extent(history, &extent, &error),
	      &error);
	at = extent.from_ns + (extent.until_ns - extent.from_ns) / TRIALS * (uint64_t)trial;
	if (kind == TRIAL_SEEK)
		check(history_find(history, at, FORWARD, &found, &error)
			      ?: history_read(history, found, &snapshot, &error),
		      &error);
	else if (kind == TRIAL_CHART)
		check(history_chart(history, extent, points, CHART_POINTS, &error), &error);
	else
		check(history_find_finding(history, at, trial % 2 ? FORWARD : BACKWARD, &at,
					   &error),
		      &error);
	snapshot_release(snapshot);
	history_close(history);
	return (double)(clock_now() - began) / NS_PER_MS;
}

static void report(const struct generated *plan, bool timed)
{
	static const char *const names[] = { "seek", "chart", "finding" };

	printf("samples=%" PRIu64 " failures=%" PRIu64 " peak_bytes=%" PRIu64
	       " write_ms=%.2f slowest_write_ms=%.1f",
	       plan->samples, plan->failures, plan->peak_bytes,
	       (double)plan->write_ns / NS_PER_MS / (double)plan->intervals,
	       (double)plan->slowest_ns / NS_PER_MS);
	for (enum trial_kind kind = TRIAL_SEEK; timed && kind < TRIAL_KINDS; kind++) {
		double slowest = 0;

		for (int trial = 0; trial < TRIALS; trial++)
			slowest = fmax(slowest, time_ms(plan->config.path, kind, trial));
		printf(" %s_ms=%.1f", names[kind], slowest);
	}
	putchar('\n');
}

static long number_or(const char *text, long otherwise)
{
	return text ? strtol(text, NULL, 10) : otherwise;
}

int main(int argc, char **argv)
{
	const char *given[128] = { 0 }, *operands[4] = { 0 };
	struct generated plan;

	for (int option; (option = getopt(argc, argv, "n:s:i:u:c:N:p:")) != -1;)
		given[option] = optarg ?: "";
	if (given['?'] || optind == argc || argc - optind > (int)ARRAY_SIZE(operands)) {
		fputs("usage: bench-history [OPTION]... FILE [DAYS [SERVICES [MIB]]]\n", stderr);
		return 1;
	}
	memcpy(operands, argv + optind, (size_t)(argc - optind) * sizeof(*argv));
	plan = (struct generated){
		{ operands[0], (uint64_t)number_or(operands[3], 256) << 20 },
		number_or(given['n'], number_or(operands[1], 7) * 24 * 240),
		number_or(operands[2], 200),
		number_or(given['s'], 1797811200),
		number_or(given['i'], -1),
		number_or(given['u'], -1),
		number_or(given['c'], 0),
		number_or(given['N'], 2),
		given['p'] ?: "worker1",
	};
	write_all(&plan);
	report(&plan, !given['n']);
	return 0;
}
