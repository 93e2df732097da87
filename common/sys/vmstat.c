#include "common/sys/vmstat.h"

#include "common/util/clock.h"
#include "common/util/file.h"

#include <glob.h>
#include <math.h>

#define NODE_DIR "%s/sys/devices/system/node/node%d"
#define TIER_DIR "%s/sys/devices/virtual/memory_tiering"

/* A counter is the sum of its lines. Which of those a kernel has depends on its version. */
static const struct {
	const char *name;
	enum vm_counter counter;
} lines[] = {
	{ "numa_miss", VM_NUMA_MISS },
	{ "numa_foreign", VM_NUMA_FOREIGN },
	{ "pgpromote_success", VM_PROMOTED },
	{ "pgdemote_kswapd", VM_DEMOTED },
	{ "pgdemote_direct", VM_DEMOTED },
	{ "pgdemote_khugepaged", VM_DEMOTED },
	{ "pgdemote_proactive", VM_DEMOTED },
	{ "numa_hint_faults", VM_HINT_FAULTS },
	{ "numa_hint_faults_local", VM_LOCAL_HINT_FAULTS },
	{ "numa_pages_migrated", VM_MIGRATED },
	{ "pgsteal_kswapd", VM_RECLAIMED },
	{ "pgsteal_direct", VM_RECLAIMED },
	{ "pgsteal_khugepaged", VM_RECLAIMED },
	{ "pgsteal_proactive", VM_RECLAIMED },
	{ "pgsteal_direct", VM_DIRECTLY_RECLAIMED },
	{ "pswpin", VM_SWAPPED_IN },
	{ "pswpout", VM_SWAPPED_OUT },
};

/* Each line is a name, a space and a number. */
static void parse_counts(struct node_state *state, char *text)
{
	for (int counter = 0; counter < VM_COUNTERS; counter++)
		state->counts[counter] = NAN;
	for (char *line; (line = strsep(&text, "\n"));) {
		const char *name = strsep(&line, " ");

		for (size_t i = 0; line && i < ARRAY_SIZE(lines); i++) {
			double *count = &state->counts[lines[i].counter];

			if (strcmp(name, lines[i].name) == 0)
				*count = fmax(*count, 0) + (double)strtoull(line, NULL, 10);
		}
	}
}

static double bytes_of(const char *meminfo, const char *key)
{
	return file_field(meminfo, key) ? (double)file_kilobytes(meminfo, key) : NAN;
}

static void read_pools(struct node_state *state, const char *root)
{
	AUTO_FREE char *pattern = xasprintf(NODE_DIR "/hugepages/hugepages-*kB", root, state->node);
	AUTO(globfree) glob_t found = { 0 };
	bool whole = glob(pattern, 0, NULL, &found) == 0;

	for (size_t i = 0; i < MIN(found.gl_pathc, MOST_HUGE_POOLS); i++) {
		const char *folder = found.gl_pathv[i];
		const uint64_t size = strtoull(strrchr(folder, '-') + 1, NULL, 10) << 10;
		const long long total = file_number(-1, "%s/nr_hugepages", folder);
		const long long spare = total ? file_number(-1, "%s/free_hugepages", folder) : 0;

		whole &= total >= 0 && spare >= 0;
		state->pools[state->pool_count++] =
			(struct huge_pool){ size, size * (uint64_t)total, size * (uint64_t)spare };
	}
	if (!whole) {
		state->pool_count = 0;
		memset(state->pools, 0, sizeof(state->pools));
	}
	/* A pool starts with the size of its pages. */
	qsort(state->pools, state->pool_count, sizeof(*state->pools), compare_u64s);
}

/* `meminfo` may be NULL. */
static struct node_state state_of(int node, const char *meminfo, char *counts)
{
	struct node_state state = { .intervals = 1,
				    .node = node,
				    .anonymous = bytes_of(meminfo, "AnonPages"),
				    .slab = bytes_of(meminfo, "Slab"),
				    .page_cache = bytes_of(meminfo, "FilePages"),
				    .shared = bytes_of(meminfo, "Shmem"),
				    .tier = NAN,
				    .zone_reclaim_mode = NAN };

	parse_counts(&state, counts);
	return state;
}

static struct node_state read_node(const char *root, int node)
{
	AUTO_FREE char *meminfo = file_read(NODE_DIR "/meminfo", root, node);
	AUTO_FREE char *counts = file_read(NODE_DIR "/vmstat", root, node);
	struct node_state state = state_of(node, meminfo, counts);

	read_pools(&state, root);
	return state;
}

static struct node_state read_machine(const char *root)
{
	AUTO_FREE char *counts = file_read("%s/proc/vmstat", root);
	const long long mode = file_number(-1, "%s/proc/sys/vm/zone_reclaim_mode", root);
	struct node_state state = state_of(NO_NODE, NULL, counts);

	state.zone_reclaim_mode = mode < 0 ? NAN : (double)mode;
	return state;
}

static void read_tiers(struct vmstat *vmstat, const char *root)
{
	AUTO_FREE struct numbers tiers = { 0 };

	file_list_numbered(&tiers, "memory_tier", TIER_DIR, root);
	vec_each(tier, &tiers.list) {
		AUTO_FREE char *list = file_read(TIER_DIR "/memory_tier%ld/nodelist", root, *tier);
		AUTO_FREE struct idset nodes = { 0 };

		idset_parse_start(&nodes, list);
		vec_each(state, &vmstat->states)
			if (idset_has(&nodes, state->node))
				state->tier = (double)*tier;
	}
}

static struct node_state difference(const struct node_state *now, const struct vmstat *before)
{
	const struct node_state *earlier = vec_find(each, &before->states, each->node == now->node);
	struct node_state state = *now;

	for (int counter = 0; counter < VM_COUNTERS; counter++) {
		const double rise = earlier ? now->counts[counter] - earlier->counts[counter] : NAN;

		/* Turning vm.numa_stat off resets some. */
		state.counts[counter] = rise >= 0 ? rise : NAN;
	}
	return state;
}

void vmstat_report(struct vmstat *vmstat, const char *root, const struct topology *topology,
		   const struct sink *sink)
{
	struct vmstat now = { 0 };

	vec_add(&now.states, read_machine(root));
	vec_each(node, &topology->nodes)
		vec_add(&now.states, read_node(root, node->id));
	read_tiers(&now, root);
	/* With this off, the kernel shows both as 0. */
	if (!file_number(1, "%s/proc/sys/vm/numa_stat", root))
		vec_each(state, &now.states)
			state->counts[VM_NUMA_MISS] = state->counts[VM_NUMA_FOREIGN] = NAN;
	for (size_t i = 0; sink && i < now.states.count; i++) {
		const struct node_state state = difference(&now.states.items[i], vmstat);

		sink_put(sink, &(struct event){ .type = EVENT_NODE_STATE,
						.time = clock_now(),
						.node_state = &state });
	}
	vmstat_free(vmstat);
	*vmstat = now;
}

void vmstat_free(struct vmstat *vmstat)
{
	vec_free(&vmstat->states);
}
