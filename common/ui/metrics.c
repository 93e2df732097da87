#include "common/ui/metrics.h"

#include "common/util/alloc.h"

#define PERCENT 1e-2
#define NANOSECONDS 1e-9

static const struct metric_subject subjects[] = {
	{ &view_processes, "process", { COL_PID, COL_COMM }, true },
	{ &view_groups, "group", { COL_GROUP }, true },
	{ &view_nodes, "node", { COL_NODE } },
	{ &view_matrix, "matrix", { COL_CPU_NODE, COL_MEM_NODE } },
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
