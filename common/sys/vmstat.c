#include "common/sys/vmstat.h"

#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/text.h"

#include <glob.h>
#include <math.h>

#define NODE_DIR "%s/sys/devices/system/node/node%d"
#define KSM_DIR "%s/sys/kernel/mm/ksm"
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
	{ "workingset_refault", VM_REFAULTED },
	{ "workingset_refault_file", VM_REFAULTED },
	{ "workingset_refault_anon", VM_SWAP_REFAULTED },
	{ "nr_vmscan_write", VM_PAGED_OUT },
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
	{ "allocstall_dma", VM_STALLS },
	{ "allocstall_dma32", VM_STALLS },
	{ "allocstall_normal", VM_STALLS },
	{ "allocstall_movable", VM_STALLS },
	{ "oom_kill", VM_OOM_KILLS },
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
				    .zone_reclaim_mode = NAN,
				    .balancing_mode = NAN,
				    .ksm_run = NAN,
				    .ksm_across = NAN,
				    .spare = NAN };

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

static double setting_of(long long value)
{
	return value < 0 ? NAN : (double)value;
}

static struct node_state read_machine(const char *root, double page_bytes)
{
	AUTO_FREE char *counts = file_read("%s/proc/vmstat", root);
	struct node_state state = state_of(NO_NODE, NULL, counts);

	state.zone_reclaim_mode =
		setting_of(file_number(-1, "%s/proc/sys/vm/zone_reclaim_mode", root));
	state.balancing_mode =
		setting_of(file_number(-1, "%s/proc/sys/kernel/numa_balancing", root));
	state.ksm_run = setting_of(file_number(-1, KSM_DIR "/run", root));
	state.ksm_across =
		state.ksm_run >= 0 && file_number(0, KSM_DIR "/merge_across_nodes", root)
			? page_bytes * (double)file_number(0, KSM_DIR "/pages_sharing", root)
			: 0;
	return state;
}

static double number_after(const char *zone, const char *key)
{
	const char *at = strstr(zone, key);

	return at ? strtod(at + strlen(key), NULL) : NAN;
}

/* A zone keeps its high watermark free, and as much again as it protects from any higher zone. */
static double spare_pages(const char *zone)
{
	const char *list = strstr(zone, "protection: (");
	const double spare = number_after(zone, "pages free ") - number_after(zone, " high ");
	double kept = 0;

	for (char *at = list ? strchr(list, '(') : NULL; at && (*at == '(' || *at == ',');)
		kept = fmax(kept, (double)strtoull(at + 1, &at, 10));
	return spare - kept < 0 ? 0 : spare - kept;
}

/* A kernel can initialise its pages only as they are needed. Until then, no zone counts them. */
static void read_zones(struct vmstat *vmstat, const char *root, const struct topology *topology)
{
	const double page_bytes = (double)topology_page_bytes(topology);
	AUTO_FREE char *text = file_read("%s/proc/zoneinfo", root);
	AUTO_FREE double *managed = xcalloc(topology->nodes.count, sizeof(double));
	struct node_state *states = vmstat->states.items + 1;

	for (char *zone = text, *next; zone && text_starts(zone, "Node "); zone = next) {
		const int at =
			topology_find(topology, (int)strtol(zone + strlen("Node "), NULL, 10));

		next = strstr(zone, "\nNode ");
		if (next)
			*next++ = 0;
		if (at == NO_NODE)
			continue;
		states[at].spare = fmax(states[at].spare, 0) + page_bytes * spare_pages(zone);
		managed[at] += page_bytes * number_after(zone, " managed ");
	}
	for (size_t i = 0; i < topology->nodes.count; i++)
		states[i].spare +=
			fmax((double)topology->nodes.items[i].memory.total - managed[i], 0);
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

static struct node_state difference(const struct node_state *now, const struct vmstat *before,
				    uint64_t time)
{
	const struct node_state *earlier = vec_find(each, &before->states, each->node == now->node);
	struct node_state state = *now;

	state.seconds = earlier ? (double)(time - before->time) / NS_PER_S : NAN;
	if (earlier && earlier->spare < state.spare)
		state.spare = earlier->spare;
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
	struct vmstat now = { .time = clock_now() };

	vec_add(&now.states, read_machine(root, (double)topology_page_bytes(topology)));
	vec_each(node, &topology->nodes)
		vec_add(&now.states, read_node(root, node->id));
	read_tiers(&now, root);
	read_zones(&now, root, topology);
	/* With this off, the kernel shows both as 0. */
	if (!file_number(1, "%s/proc/sys/vm/numa_stat", root))
		vec_each(state, &now.states)
			state->counts[VM_NUMA_MISS] = state->counts[VM_NUMA_FOREIGN] = NAN;
	for (size_t i = 0; sink && i < now.states.count; i++) {
		const struct node_state state = difference(&now.states.items[i], vmstat, now.time);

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
