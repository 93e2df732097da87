#include "common/view/column.h"

#include "common/util/text.h"
#include "common/view/figures.h"

#include <inttypes.h>
#include <math.h>

#define SAMPLED .needs = CAN_SAMPLE
#define BY_LEVEL .needs = CAN_TELL_LEVEL
#define LATENCY .unit = UNIT_DURATION, BY_LEVEL
#define PERCENT .decimals = 1, .width = 5
#define MEMORY(field, places) \
	figure_memory, offsetof(struct node_memory, field), UNIT_GIB, places, .width = 6

/* clang-format off */
static const struct column columns[COL_COUNT] = {
	[COL_PID] = { "pid", "PID", figure_pid, .width = 6,
		.help = "Process id." },
	[COL_TID] = { "tid", "LWP", figure_tid, .width = 6,
		.help = "Thread id." },
	[COL_COMM] = { "comm", "PROC", figure_comm, .unit = UNIT_TEXT, .width = 15,
		.help = "The current name of the process or thread." },
	[COL_EXITED] = { "exited", "EXITED", figure_exited, .unit = UNIT_FLAG,
		.help = "It has ended, or has replaced its program." },
	[COL_CPU_PCT] = { "cpu_pct", "CPU%", figure_cpu_pct, PERCENT,
		.help = "Run time: of all CPUs for a process, of one for a thread, of its own for a node." },
	[COL_CORES] = { "cores", "CORES", figure_cores, .decimals = 2, .width = 5,
		.help = "Run time, as a number of CPUs kept busy." },
	[COL_SAMPLES] = { "samples", "SAMPLES", figure_samples, SAMPLED,
		.help = "Samples of a load or store." },
	[COL_LOCAL] = { "local", "LOCAL", figure_count, LOCAL, SAMPLED,
		.help = "Samples of an access to memory on the node of the CPU that made it." },
	[COL_REMOTE] = { "remote", "REMOTE", figure_count, REMOTE, SAMPLED,
		.help = "Samples of an access to memory on another node." },
	[COL_REMOTE_PCT] = { "remote_pct", "REMOTE%", figure_remote_pct, PERCENT, SAMPLED,
		.help = "Remote as a share of local plus remote." },
	[COL_MARGIN] = { "remote_margin_pct", "+/-", figure_margin, .decimals = 1, .width = 4, SAMPLED,
		.help = "The 95% margin of the remote share, in points." },
	[COL_CROSS_SOCKET_PCT] = { "cross_socket_pct", "XSOCK%", figure_cross_socket_pct, PERCENT, SAMPLED,
		.help = "The share of local plus remote that went to another socket." },
	[COL_REMOTE_CACHE] = { "remote_cache", "R.CACHE", figure_remote_cache, BY_LEVEL,
		.help = "Samples of a load served by a cache in another node: neither local nor remote." },
	[COL_KERNEL_PCT] = { "kernel_pct", "KERN%", figure_kernel_pct, PERCENT, BY_LEVEL,
		.help = "The part of remote that was in kernel mode." },
	[COL_ACCESS_PCT] = { "access_pct", "ACCESS%", figure_access_pct, PERCENT, SAMPLED,
		.help = "This row's share of local plus remote in all rows." },
	[COL_MEMORY_TIME_PCT] = { "memory_time_pct", "MEMTIME%", figure_memory_time_pct, PERCENT,
		.needs = CAN_TELL_TIME,
		.help = "The share of run time that was spent at memory instructions." },
	[COL_LATENCY_CYCLES] = { "latency_cycles", "LAT(cyc)", figure_latency_cycles, LATENCY_MEAN, LATENCY,
		.help = "Mean latency of the loads that memory served, in core cycles." },
	[COL_LATENCY_NS] = { "latency_ns", "LAT(ns)", figure_latency_ns, LATENCY_MEAN, LATENCY,
		.help = "Mean latency of the loads that memory served." },
	[COL_LOCAL_CYCLES] = { "local_latency_cycles", "LOC(cyc)", figure_latency_cycles, LOCAL, LATENCY,
		.help = "Mean latency of the local loads, in core cycles." },
	[COL_REMOTE_CYCLES] = { "remote_latency_cycles", "REM(cyc)", figure_latency_cycles, REMOTE, LATENCY,
		.help = "Mean latency of the remote loads, in core cycles." },
	[COL_LOCAL_NS] = { "local_latency_ns", "LOC(ns)", figure_latency_ns, LOCAL, LATENCY,
		.help = "Mean latency of the local loads." },
	[COL_REMOTE_NS] = { "remote_latency_ns", "REM(ns)", figure_latency_ns, REMOTE, LATENCY,
		.help = "Mean latency of the remote loads." },
	[COL_P50_CYCLES] = { "latency_p50_cycles", "P50(cyc)", figure_latency_cycles, LATENCY_P50, LATENCY,
		.help = "Median latency, in core cycles." },
	[COL_P99_CYCLES] = { "latency_p99_cycles", "P99(cyc)", figure_latency_cycles, LATENCY_P99, LATENCY,
		.help = "99th percentile of latency, in core cycles." },
	[COL_P50_NS] = { "latency_p50_ns", "P50(ns)", figure_latency_ns, LATENCY_P50, LATENCY,
		.help = "Median latency." },
	[COL_P99_NS] = { "latency_p99_ns", "P99(ns)", figure_latency_ns, LATENCY_P99, LATENCY,
		.help = "99th percentile of latency." },
	[COL_PROBE_NS] = { "probe_ns", "MISS(ns)", figure_probe_ns, .unit = UNIT_DURATION, SAMPLED,
		.help = "What a cache miss costs this row: the probe's latency between the nodes it uses." },
	[COL_RMA] = { "rma", "RMA(K)", figure_counter, MEASURE_RMA, UNIT_THOUSANDS, 1, 8,
		CAN_COUNT_RMA | CAN_SCALE, COL_REMOTE,
		"Cache fills from remote memory in the interval. Stores and prefetches fill too, "
		"so RMA against LMA can differ from the remote share." },
	[COL_LMA] = { "lma", "LMA(K)", figure_counter, MEASURE_LMA, UNIT_THOUSANDS, 1, 8,
		CAN_COUNT_LMA | CAN_SCALE, COL_LOCAL,
		"Cache fills from local memory in the interval." },
	[COL_RMA_PER_LMA] = { "rma_per_lma", "RMA/LMA", figure_rma_per_lma, .decimals = 1,
		.needs = CAN_COUNT_RMA | CAN_SCALE, .stand_in = COL_REMOTE_PCT,
		.help = "Remote fills for each local one; inf if all were remote." },
	[COL_RPI] = { "rpi", "RPI(K)", figure_per_instruction, MEASURE_RMA, .decimals = 1,
		.needs = CAN_COUNT_INSTRUCTIONS, .stand_in = COL_REMOTE,
		.help = "Remote fills for each 1000 instructions." },
	[COL_LPI] = { "lpi", "LPI(K)", figure_per_instruction, MEASURE_LMA, .decimals = 1,
		.needs = CAN_COUNT_INSTRUCTIONS, .stand_in = COL_LOCAL,
		.help = "Local fills for each 1000 instructions." },
	[COL_CPI] = { "cpi", "CPI", figure_cpi, .decimals = 2, .width = 4,
		.needs = CAN_COUNT_CYCLES, .stand_in = COL_MEMORY_TIME_PCT,
		.help = "Core cycles for each instruction." },
	[COL_START] = { "start", "ADDR", figure_start, .unit = UNIT_ADDRESS, .width = 12,
		.help = "Where the area starts." },
	[COL_SIZE] = { "size", "SIZE", figure_size, .unit = UNIT_BYTES, .width = 6,
		.help = "How much is mapped, resident or not." },
	[COL_NAME] = { "name", "DESC", figure_label, .unit = UNIT_PATH, .width = 16,
		.help = "The area's file or tag." },
	[COL_NODE] = { "node", "NODE", figure_node,
		.help = "The node on which the code ran." },
	[COL_CPUS] = { "cpus", "CPUS", figure_label, .unit = UNIT_TEXT, .width = 8,
		.help = "The node's online CPUs." },
	[COL_SOCKET] = { "socket", "SOCKET", figure_socket,
		.help = "The node's socket, or for a node with no CPUs the nearest." },
	[COL_CLOCK] = { "clock_mhz", "MHz", figure_clock, .needs = CAN_TELL_LEVEL | CAN_COUNT_CYCLES,
		.help = "The core clock at which cycles become nanoseconds." },
	[COL_SERVED_PCT] = { "served_pct", "SERVED%", figure_served_pct, PERCENT, SAMPLED,
		.help = "The share of all nodes' accesses that went to this node's memory." },
	[COL_MEM_TOTAL] = { "mem_total", "MEM.ALL", MEMORY(total, 1),
		.help = "The node's memory." },
	[COL_MEM_FREE] = { "mem_free", "MEM.FREE", MEMORY(free, 1),
		.help = "Its free memory, not counting the page cache." },
	[COL_MEM_ACTIVE] = { "mem_active", "ACTIVE", MEMORY(active, 2),
		.help = "Its recently used memory." },
	[COL_MEM_INACTIVE] = { "mem_inactive", "INACTIVE", MEMORY(inactive, 2),
		.help = "Its memory that would be reclaimed first." },
	[COL_MEM_DIRTY] = { "mem_dirty", "DIRTY", MEMORY(dirty, 2),
		.help = "Its memory that has yet to be written to disk." },
	[COL_MEM_WRITEBACK] = { "mem_writeback", "WRITEBACK", MEMORY(writeback, 2),
		.help = "Its memory that is being written to disk." },
	[COL_MEM_MAPPED] = { "mem_mapped", "MAPPED", MEMORY(mapped, 2),
		.help = "Its file pages that processes have mapped." },
};
/* clang-format on */

const struct column *column_get(enum column_id id)
{
	return &columns[id];
}

bool column_exists(enum column_id id, unsigned int abilities)
{
	return !columns[id].needs || columns[id].needs & abilities;
}

bool column_is_text(enum column_id id)
{
	return columns[id].unit >= UNIT_TEXT;
}

struct value column_read(enum column_id id, const struct table *table, const struct row *row)
{
	if (!column_exists(id, table->snapshot->origin.abilities))
		return (struct value){ 0 };
	return columns[id].read(table, row, columns[id].variant);
}

void format_bytes(char *text, size_t size, double bytes)
{
	const char *suffix = "BKMGTPE";

	for (; bytes >= 1024 && suffix[1]; suffix++)
		bytes /= 1024;
	snprintf(text, size, "%.*f%c", bytes != floor(bytes), bytes, *suffix);
}

char *column_format(enum column_id id, struct value value)
{
	const struct column *column = &columns[id];
	const char *mark = value.estimated ? "~" : "";
	char size[32];

	if (!value.known || (column_is_text(id) && !*value.text))
		return xstrdup("-");
	switch (column->unit) {
	case UNIT_TEXT:
	case UNIT_PATH:
		return text_escape(value.text);
	case UNIT_ADDRESS:
		return xasprintf("%" PRIX64, value.address);
	case UNIT_FLAG:
		return xstrdup(value.number ? "yes" : "no");
	case UNIT_BYTES:
		format_bytes(size, sizeof(size), value.number);
		return xasprintf("%s%s", mark, size);
	case UNIT_GIB:
		return xasprintf("%.*fG", column->decimals, value.number / (1 << 30));
	case UNIT_THOUSANDS:
		return xasprintf("%s%.*f", mark, column->decimals, value.number / 1000);
	default:
		return xasprintf("%s%.*f", mark, column->decimals, value.number);
	}
}
