#include "common/export/metrics.h"

#include "common/util/clock.h"
#include "common/util/text.h"
#include "common/views/views.h"

#include <math.h>

#define PERCENT 1e-2
#define NANOSECONDS 1e-9

static const struct metric_subject subjects[] = {
	{ &view_processes, "process", { COL_PID, COL_COMM }, true },
	{ &view_groups, "group", { COL_GROUP }, true },
	{ &view_nodes, "node", { COL_NODE } },
	{ &view_matrix, "matrix", { COL_CPU_NODE, COL_MEM_NODE } },
	{ &view_placement, "placement", { COL_PID, COL_COMM }, true },
	{ &view_group_placement, "group_placement", { COL_GROUP }, true },
	{ &view_devices, "device", { COL_DEVICE, COL_DEVICE_KIND } },
};

/* clang-format off */
static const struct metric metrics[COL_COUNT] = {
	[COL_PROCESSES] = { "processes", 1 },
	[COL_CPU_PCT] = { "cpu_ratio", PERCENT,
		.help = "Run time, as a share of all CPUs, or for a node of its own." },
	[COL_CORES] = { "cpu_cores", 1 },
	[COL_SAMPLES] = { "memory_samples", 1 },
	[COL_LOCAL] = { "local_samples", 1 },
	[COL_REMOTE] = { "remote_samples", 1 },
	[COL_REMOTE_PCT] = { "remote_ratio", PERCENT },
	[COL_MARGIN] = { "remote_margin_ratio", PERCENT,
		.help = "Half the width of the 95% confidence interval of the remote share." },
	[COL_CROSS_SOCKET_PCT] = { "cross_socket_ratio", PERCENT },
	[COL_ACCESS_PCT] = { "access_ratio", PERCENT },
	[COL_SERVED_PCT] = { "served_ratio", PERCENT },
	[COL_MEMORY_TIME_PCT] = { "memory_time_ratio", PERCENT },
	[COL_STALL_PCT] = { "stall_ratio", PERCENT },
	[COL_REMOTE_STALL_PCT] = { "remote_stall_ratio", PERCENT },
	[COL_UNPLACED] = { "unplaced_samples", 1 },
	[COL_FILLS_REMOTE_PCT] = { "remote_fills_ratio", PERCENT },
	[COL_LATENCY_NS] = { "load_latency_seconds", NANOSECONDS },
	[COL_LOCAL_NS] = { "local_load_latency_seconds", NANOSECONDS },
	[COL_REMOTE_NS] = { "remote_load_latency_seconds", NANOSECONDS },
	[COL_P99_NS] = { "load_latency_p99_seconds", NANOSECONDS },
	[COL_PROBE_NS] = { "probe_latency_seconds", NANOSECONDS },
	[COL_PAIR_NS] = { "probe_latency_seconds", NANOSECONDS },
	[COL_RMA] = { "remote_fills_per_second", 1, true,
		"Cache fills from remote memory, by the core counters." },
	[COL_LMA] = { "local_fills_per_second", 1, true,
		"Cache fills from local memory, by the core counters." },
	[COL_CPI] = { "cycles_per_instruction", 1 },
	[COL_MEM_TOTAL] = { "memory_size_bytes", 1 },
	[COL_MEM_FREE] = { "memory_free_bytes", 1,
		.help = "The node's free memory, not counting the page cache." },
	[COL_DRAM_RATE] = { "dram_bytes_per_second", 1 },
	[COL_SOCKET_RATE] = { "socket_dram_bytes_per_second", 1,
		.help = "What the whole socket's memory controllers moved; its nodes all report it." },
	[COL_RESIDENT_BY_NODE] = { "resident_bytes", 1, .kind = METRIC_ADDITIVE,
		.help = "Its resident memory on each node." },
	[COL_PRIVATE_BY_NODE] = { "private_bytes", 1, .kind = METRIC_ADDITIVE },
	[COL_SHARED_BY_NODE] = { "shared_bytes", 1, .kind = METRIC_ADDITIVE },
	[COL_FILE_BY_NODE] = { "file_bytes", 1, .kind = METRIC_ADDITIVE },
	[COL_HUGE_BY_NODE] = { "huge_bytes", 1, .kind = METRIC_ADDITIVE },
	[COL_RESIDENT_REMOTE_PCT] = { "resident_remote_ratio", PERCENT, .kind = METRIC_OF_ONE_ROW },
	[COL_DEVICE_NODE] = { "node", 1, .kind = METRIC_OF_ONE_ROW },
	[COL_IRQS_CROSS] = { "irqs_cross", 1, .kind = METRIC_OF_ONE_ROW },
	[COL_USERS_CROSS] = { "users_cross", 1, .kind = METRIC_OF_ONE_ROW },
	[COL_ANONYMOUS] = { "anonymous_bytes", 1 },
	[COL_PAGE_CACHE] = { "page_cache_bytes", 1 },
	[COL_SHMEM] = { "shmem_bytes", 1 },
	[COL_SLAB] = { "slab_bytes", 1 },
	[COL_POOLS_TOTAL] = { "hugepages_size_bytes", 1 },
	[COL_POOLS_FREE] = { "hugepages_free_bytes", 1 },
	[COL_NUMA_MISS] = { "numa_miss_pages_per_second", 1, true },
	[COL_NUMA_FOREIGN] = { "numa_foreign_pages_per_second", 1, true },
	[COL_PROMOTED] = { "promoted_pages_per_second", 1 },
	[COL_DEMOTED] = { "demoted_pages_per_second", 1 },
	[COL_HINT_FAULTS] = { "hint_faults_per_second", 1, .kind = METRIC_OF_MACHINE },
	[COL_LOCAL_HINT_FAULTS] = { "local_hint_faults_per_second", 1, .kind = METRIC_OF_MACHINE },
	[COL_MIGRATED] = { "migrated_pages_per_second", 1, .kind = METRIC_OF_MACHINE },
	[COL_RECLAIMED] = { "reclaimed_pages_per_second", 1, .kind = METRIC_OF_MACHINE },
	[COL_DIRECTLY_RECLAIMED] = { "direct_reclaimed_pages_per_second", 1, .kind = METRIC_OF_MACHINE },
	[COL_SWAPPED_IN] = { "swap_in_pages_per_second", 1, .kind = METRIC_OF_MACHINE },
	[COL_SWAPPED_OUT] = { "swap_out_pages_per_second", 1, .kind = METRIC_OF_MACHINE },
	[COL_ZONE_RECLAIM] = { "zone_reclaim_mode", 1, .kind = METRIC_OF_MACHINE },
};
/* clang-format on */

const struct metric_subject *metrics_subject(const struct view *view)
{
	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++)
		if (subjects[i].view == view)
			return &subjects[i];
	return NULL;
}

const struct metric *metrics_of_column(enum column_id id)
{
	return &metrics[id];
}

/* One byte that is not UTF-8 would cost the whole scrape. */
char *metrics_label_value(const char *text)
{
	AUTO_FREE char *inert = text_escape(text);
	char *value = xcalloc(2 * strlen(inert) + 1, 1), *end = value;

	for (const char *at = inert; *at; at++) {
		if (*at == '"' || *at == '\\')
			*end++ = '\\';
		*end++ = *at;
	}
	return value;
}

void metrics_put_family(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP numatop_%s %s\n# TYPE numatop_%s %s\n", name, help, name, type);
}

/* Counts and bytes keep every digit. No other figure is good to more than six. */
void metrics_put_sample(FILE *out, const char *name, const struct origin *origin,
			const char *labels, double number)
{
	fprintf(out, "numatop_%s{source=\"%s\"%s} ", name,
		origin->abilities & CAN_SAMPLE ? origin->source : "none", labels);
	if (isnan(number))
		fputs("NaN\n", out);
	else
		fprintf(out, number == floor(number) ? "%.0f\n" : "%.6g\n", number);
}

void metrics_put_end(FILE *out, const struct snapshot *snapshot)
{
	metrics_put_family(out, "interval_end_timestamp_seconds", "gauge",
			   "When the latest interval ended.");
	metrics_put_sample(out, "interval_end_timestamp_seconds", &snapshot->origin, "",
			   floor((double)snapshot->wall_ns / NS_PER_S));
}
