#include "common/app/selftest.h"

#include "common/collect/collector.h"
#include "common/probe/chase.h"
#include "common/sys/affinity.h"
#include "common/views/views.h"

#include <math.h>

#define SLICE_NS (50 * NS_PER_MS)
#define MOST_SLICES 100
#define SLICES_PER_LOOK 10
#define ENOUGH_SAMPLES 20
#define TOLERANCE_PCT 5

struct trial {
	struct chase chases[2]; /* LOCAL, and REMOTE if there is another node with memory. */
	int count;
	struct {
		double samples, remote_pct, cycles;
	} seen[2];
};

/* Pins us to a node that has memory, and builds a pointer chase there and on another. */
static bool build_chases(struct trial *trial, const struct topology *topology,
			 const struct idset *allowed)
{
	const bool several = topology_sole_memory(topology) == NO_NODE;
	const struct node *home = NULL;

	vec_each(node, &topology->nodes)
		if (!home && node_has_memory(node) && affinity_pin(&node->cpus, allowed) == 0 &&
		    chase_build(&trial->chases[LOCAL], node->id, several))
			home = node;
	trial->count = !!home;
	vec_each(node, &topology->nodes)
		if (trial->count == 1 && node != home && node_has_memory(node))
			trial->count += chase_build(&trial->chases[REMOTE], node->id, true);
	return home;
}

/* Returns whether each chase has enough samples. */
static bool look(struct trial *trial, struct snapshot *snapshot)
{
	struct table areas;
	int enough = 0;

	table_build(&areas, snapshot, &(struct query){ .view = &view_areas }, NULL);
	vec_each(row, &areas.all) {
		for (int side = 0; side < trial->count; side++) {
			const struct value cycles = column_read(COL_LATENCY_CYCLES, &areas, row);

			if (row->start != (uintptr_t)trial->chases[side].pages)
				continue;
			trial->seen[side].samples =
				(double)(row->tally.count[LOCAL] + row->tally.count[REMOTE]);
			trial->seen[side].remote_pct =
				column_read(COL_REMOTE_PCT, &areas, row).number;
			trial->seen[side].cycles = cycles.known ? cycles.number : NAN;
			enough += trial->seen[side].samples >= ENOUGH_SAMPLES;
		}
	}
	table_free(&areas);
	snapshot_release(snapshot);
	return enough == trial->count;
}

static void load(struct trial *trial, struct collector *collector, const struct platform *platform)
{
	collector_begin(collector);
	for (int slice = 1; slice <= MOST_SLICES; slice++) {
		for (const uint64_t end = clock_now() + SLICE_NS; clock_now() < end;)
			for (int side = 0; side < trial->count; side++)
				chase_run(&trial->chases[side], platform);
		collector_round(collector);
		if (slice % SLICES_PER_LOOK == 0 &&
		    look(trial, collector_snapshot(collector, true)))
			break;
	}
}

static void judge(const struct trial *trial, struct self_test *result)
{
	FILE *out = xcheck(fmemopen(result->summary, sizeof(result->summary), "w"));

	result->passed = true;
	for (int side = 0; side < trial->count; side++) {
		const double samples = trial->seen[side].samples,
			     share = trial->seen[side].remote_pct;

		result->passed &= samples >= ENOUGH_SAMPLES &&
				  fabs(share - (side == REMOTE ? 100 : 0)) <= TOLERANCE_PCT;
		fprintf(out, "%s buffer: %.0f samples", side == REMOTE ? "; remote" : "local",
			samples);
		if (samples > 0)
			fprintf(out, ", %.0f%% remote", share);
		if (samples > 0 && !isnan(trial->seen[side].cycles))
			fprintf(out, ", %.0f cycles", trial->seen[side].cycles);
	}
	fclose(out);
}

void selftest_run(struct capabilities *capabilities, const struct platform *platform)
{
	const struct log log = { .fd = -1 };
	AUTO(scope_free) struct scope scope = { 0 };
	/* With the default events: a filter that the user chose could hide these very loads. */
	const struct collector_config config = { .platform = platform,
						 .source = capabilities->chosen,
						 .scope = &scope,
						 .budget_scale = 4,
						 .log = &log };
	struct self_test *result = &capabilities->self_test;
	struct collector *collector;
	AUTO_FREE struct idset allowed = { 0 };
	struct trial trial = { 0 };
	struct error error;

	if (capabilities->capture || !capabilities->chosen)
		return;
	result->ran = true;
	vec_add(&scope.pids, getpid());
	affinity_get(0, &allowed);
	if (collector_open(&collector, &config, &error) == 0) {
		if (build_chases(&trial, &capabilities->topology, &allowed)) {
			load(&trial, collector, platform);
			judge(&trial, result);
		} else {
			strcpy(result->summary, "no node has both CPUs and memory for it");
			result->ran = false;
		}
		collector_free(collector);
	} else {
		memcpy(result->summary, error.text, sizeof(result->summary));
	}
	chase_free(&trial.chases[LOCAL]);
	chase_free(&trial.chases[REMOTE]);
}
