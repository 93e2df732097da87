#include "common/view/column.h"

#include "common/view/details.h"
#include "common/view/figures.h"

#define SAMPLED .needs = CAN_SAMPLE
#define BY_LEVEL .needs = CAN_TELL_LEVEL
#define LATENCY .unit = UNIT_DURATION, BY_LEVEL
#define MACHINE .needs = CAN_TELL_MACHINE
#define LATENCY_NS .unit = UNIT_DURATION, .needs = CAN_TELL_NS
#define IN(type, member) offsetof(struct type##_row, member)
#define LOOKS_UP .looks_up = true
#define PERCENT .decimals = 1, .width = 5
#define MEMORY(field, places) \
	figure_memory, offsetof(struct node_memory, field), UNIT_GIB, places, .width = 6

/* clang-format off */
#define CACHE_EVENT(event, key, title, what) \
	[COL_##event] = { key, title "(K)", figure_counter, MEASURE_##event, UNIT_THOUSANDS, 1, \
		.needs = 1U << MEASURE_##event, .help = what "." }, \
	[COL_##event##_PKI] = { key "_pki", title, figure_per_instruction, MEASURE_##event, \
		.decimals = 1, .needs = 1U << MEASURE_##event, .help = what ", for each 1000 instructions." }
#define TRAFFIC(variant) figure_traffic, variant, UNIT_MIB, 1, .needs = CAN_METER_TRAFFIC

static const struct column columns[COL_COUNT] = {
	[COL_PID] = { "pid", "PID", figure_pid, .width = 6,
		.help = "Process id." },
	[COL_TID] = { "tid", "LWP", figure_tid, .width = 6,
		.help = "Thread id." },
	[COL_TASK_ID] = { "pid", "PID", figure_pid, .width = 6,
		.help = "The id of the process, or under LWP of the thread." },
	[COL_COMM] = { "comm", "PROC", figure_comm, .unit = UNIT_TEXT, .width = 15,
		.help = "The current name of the process or thread." },
	[COL_EXITED] = { "exited", "EXITED", figure_exited, .unit = UNIT_FLAG,
		.help = "It has ended, or has replaced its program." },
	[COL_CPU_PCT] = { "cpu_pct", "CPU%", figure_cpu_pct, PERCENT, MACHINE, .stand_in = COL_SAMPLES,
		.help = "Run time: of all CPUs for a process, of one for a thread, of its own for a node." },
	[COL_CORES] = { "cores", "CORES", figure_cores, .decimals = 2, .width = 5, MACHINE,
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
		.help = "The 95% margin of the remote share, in points, widened by what could not be placed." },
	[COL_CROSS_SOCKET_PCT] = { "cross_socket_pct", "XSOCK%", figure_cross_socket_pct, PERCENT, SAMPLED,
		.help = "The share of local plus remote that went to another socket." },
	[COL_REMOTE_CACHE] = { "remote_cache", "R.CACHE", figure_remote_cache, BY_LEVEL,
		.help = "Samples of a load served by a cache in another node: neither local nor remote." },
	[COL_KERNEL_PCT] = { "kernel_pct", "KERN%", figure_kernel_pct, PERCENT, .needs = CAN_TELL_MODE,
		.help = "The part of remote that was in kernel mode." },
	[COL_ACCESS_PCT] = { "access_pct", "ACCESS%", figure_access_pct, PERCENT, SAMPLED,
		.help = "This row's share of local plus remote in all rows." },
	[COL_MEMORY_TIME_PCT] = { "memory_time_pct", "MEMTIME%", figure_memory_time_pct, PERCENT,
		.needs = CAN_TELL_TIME,
		.help = "The share of run time that was spent at memory instructions, cache hits too." },
	[COL_STALL_PCT] = { "stall_pct", "STALL%", figure_stall_pct, NEITHER, PERCENT, .needs = CAN_TELL_TIME,
		.help = "The estimated share of its time that was spent waiting for memory beyond the caches." },
	[COL_REMOTE_STALL_PCT] = { "remote_stall_pct", "R.STALL%", figure_stall_pct, REMOTE, PERCENT,
		.needs = CAN_TELL_TIME,
		.help = "The estimated share of its time that was spent waiting for remote memory." },
	[COL_UNPLACED] = { "unplaced", "UNPLACED", figure_unplaced, SAMPLED,
		.help = "Memory samples whose node is unknown. They widen the margin." },
	[COL_FILLS_REMOTE_PCT] = { "fills_remote_pct", "R.FILL%", figure_fills_remote_pct, PERCENT,
		.needs = CAN_COUNT_RMA,
		.help = "RMA as a share of RMA plus LMA." },
	[COL_LATENCY_CYCLES] = { "latency_cycles", "LAT(cyc)", figure_latency_cycles, LATENCY_MEAN, LATENCY,
		.help = "Mean latency of the loads that memory served, in core cycles." },
	[COL_LATENCY_NS] = { "latency_ns", "LAT(ns)", figure_latency_ns, LATENCY_MEAN, LATENCY_NS,
		.help = "Mean latency of the loads that memory served." },
	[COL_LOCAL_CYCLES] = { "local_latency_cycles", "LOC(cyc)", figure_latency_cycles, LOCAL, LATENCY,
		.help = "Mean latency of the local loads, in core cycles." },
	[COL_REMOTE_CYCLES] = { "remote_latency_cycles", "REM(cyc)", figure_latency_cycles, REMOTE, LATENCY,
		.help = "Mean latency of the remote loads, in core cycles." },
	[COL_LOCAL_NS] = { "local_latency_ns", "LOC(ns)", figure_latency_ns, LOCAL, LATENCY_NS,
		.help = "Mean latency of the local loads." },
	[COL_REMOTE_NS] = { "remote_latency_ns", "REM(ns)", figure_latency_ns, REMOTE, LATENCY_NS,
		.help = "Mean latency of the remote loads." },
	[COL_P50_CYCLES] = { "latency_p50_cycles", "P50(cyc)", figure_latency_cycles, LATENCY_P50, LATENCY,
		.help = "Median latency, in core cycles." },
	[COL_P99_CYCLES] = { "latency_p99_cycles", "P99(cyc)", figure_latency_cycles, LATENCY_P99, LATENCY,
		.help = "99th percentile of latency, in core cycles." },
	[COL_P50_NS] = { "latency_p50_ns", "P50(ns)", figure_latency_ns, LATENCY_P50, LATENCY_NS,
		.help = "Median latency." },
	[COL_P99_NS] = { "latency_p99_ns", "P99(ns)", figure_latency_ns, LATENCY_P99, LATENCY_NS,
		.help = "99th percentile of latency." },
	[COL_PROBE_NS] = { "probe_ns", "MISS(ns)", figure_probe_ns, .unit = UNIT_DURATION, MACHINE,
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
		.needs = CAN_COUNT_CYCLES, .stand_in = COL_STALL_PCT,
		.help = "Core cycles for each instruction." },
	[COL_START] = { "start", "ADDR", figure_start, .unit = UNIT_ADDRESS, .width = 12,
		.help = "Where the area starts." },
	[COL_SIZE] = { "size", "SIZE", figure_size, .unit = UNIT_BYTES, .width = 6,
		.help = "How much is mapped, resident or not." },
	[COL_NAME] = { "name", "DESC", detail_area_name, LOOKS_UP, .unit = UNIT_PATH, .width = 16,
		.help = "The area's file or tag, and after a colon the global variable that was hit most." },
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
	[COL_TREND] = { "trend", "TREND", detail_trend, .unit = UNIT_TREND, .width = 12, SAMPLED,
		.help = "The remote share in the last intervals, with the latest on the right." },
	[COL_GROUP] = { "group", "GROUP", figure_label, .unit = UNIT_PATH, .width = 15,
		.help = "The command name, cgroup or container that the processes share." },
	[COL_PROCESSES] = { "processes", "PROCS", detail_members,
		.help = "How many of the group's processes ran, those that have exited included." },
	[COL_PATH] = { "path", "PATH", detail_module, .unit = UNIT_PATH,
		.help = "The file that the area belongs to." },
	[COL_VARIABLE] = { "variable", "VARIABLE", detail_variable, LOOKS_UP, .unit = UNIT_TEXT,
		.help = "The global variable that was hit most." },
	[COL_HEAT] = { "heat", "HEAT", detail_strip, .unit = UNIT_STRIP, .width = STRIP_BINS,
		.help = "Where in the area its samples fell, from its start to its end." },
	[COL_ACCESS_NODES] = { "access_nodes", "ACCESSES TO", detail_access_nodes, .unit = UNIT_SPLIT,
		.help = "The nodes that its accesses went to." },
	[COL_PAGE_NODES] = { "page_nodes", "PAGES ON", detail_page_nodes, LOOKS_UP,
		.unit = UNIT_SPLIT, .width = 12,
		.help = "The nodes that its resident pages are on; past 16M, from a spread of them." },
	[COL_RESIDENT] = { "resident", "RSS", detail_resident, LOOKS_UP, .unit = UNIT_BYTES, .width = 7,
		.help = "How much of it is in memory." },
	[COL_PAGE_NODE] = { "node", "NODE", detail_mem_node,
		.help = "The node that the pages are on." },
	[COL_CPU_NODE] = { "cpu_node", "CPU.NODE", figure_node,
		.help = "The node on which the code ran." },
	[COL_MEM_NODE] = { "mem_node", "MEM.NODE", detail_mem_node,
		.help = "The node whose memory it reached." },
	[COL_DISTANCE] = { "distance", "DISTANCE", detail_distance,
		.help = "What the firmware claims: 10 is local, and 20 twice as slow." },
	[COL_PAIR_NS] = { "probe_ns", "MISS(ns)", detail_pair_ns, .unit = UNIT_DURATION, MACHINE,
		.help = "What the probe measured for a cache miss between these nodes." },
	[COL_FUNCTION] = { "function", "FUNCTION", detail_function, .unit = UNIT_TEXT, .width = 20,
		.help = "The innermost function, inlined or not." },
	[COL_SOURCE] = { "source", "SOURCE", detail_source, .unit = UNIT_PATH, .width = 16,
		.help = "The file and line: of a function the one hit most, and of a caller that of the call." },
	[COL_FILE] = { "file", "FILE", detail_file, .unit = UNIT_PATH,
		.help = "The source file." },
	[COL_LINE] = { "line", "LINE", detail_line,
		.help = "The line in that file." },
	[COL_MODULE] = { "module", "MODULE", detail_module, .unit = UNIT_PATH, .width = 12,
		.help = "The program or library that holds the code." },
	[COL_INLINED_IN] = { "inlined_in", "INLINED IN", detail_inlined_in, .unit = UNIT_TEXT,
		.help = "The function that the code was inlined into." },
	[COL_DEPTH] = { "depth", "DEPTH", detail_depth,
		.help = "0 for a sampled function, 1 for its caller, and so on." },
	[COL_EVENT_PCT] = { "event_pct", "SHARE%", detail_payload, IN(chain, share_pct), PERCENT,
		.help = "This chain's share of the chosen event." },
	[COL_EVENT_SAMPLES] = { "event_samples", "COUNT", detail_payload, IN(chain, samples),
		.help = "Its samples of that event." },
	[COL_LEVEL] = { "level", "LEVEL", figure_label, .unit = UNIT_TEXT, .width = 14,
		.help = "What served the loads." },
	[COL_SAMPLE_PCT] = { "load_pct", "LOAD%", detail_sampled, IN(level, share_pct), PERCENT,
		.help = "This level's share of the sampled loads." },
	[COL_LEVEL_CYCLES] = { "level_cycles", "MEAN(cyc)", detail_sampled, IN(level, cycles), UNIT_DURATION,
		.help = "Mean latency of this level's loads, in core cycles." },
	[COL_TLB_MISS_PCT] = { "tlb_miss_pct", "TLB.MISS%", detail_sampled, IN(level, tlb_miss_pct),
		PERCENT, .help = "The share that missed both TLBs, and walked the page tables." },
	[COL_HISTOGRAM] = { "histogram", "16  64  256 1K  ", detail_strip, .unit = UNIT_STRIP,
		.help = "Their latencies, in half octaves from 16 cycles; each end takes all beyond it." },
	[COL_LLC_OCCUPANCY] = { "llc_occupancy", "LLC.OCCUPANCY(MB)", detail_payload, IN(cache_use, occupancy),
		UNIT_MIB, 1,
		.help = "How much of the last-level caches it has filled since this window opened." },
	[COL_BANDWIDTH_TOTAL] = { "bandwidth_total", "MBAND.TOTAL", detail_payload, IN(cache_use, total_bytes),
		UNIT_MIB, 1,
		.help = "Its traffic between the last-level cache and all memory, in the interval." },
	[COL_BANDWIDTH_LOCAL] = { "bandwidth_local", "MBAND.LOCAL", detail_payload, IN(cache_use, local_bytes),
		UNIT_MIB, 1,
		.help = "The part of that traffic that was with local memory." },
	[COL_CXL_FILLS] = { "cxl_fills", "CXL(K)", figure_counter, MEASURE_CXL_FILLS, UNIT_THOUSANDS, 1, 8,
		1U << MEASURE_CXL_FILLS,
		.help = "Cache fills from CXL memory, near or far. They are in neither RMA nor LMA." },
	[COL_INSTRUCTIONS] = { "instructions", "INSTR(K)", figure_counter, MEASURE_INSTRUCTIONS,
		UNIT_THOUSANDS, 1, .needs = CAN_COUNT_INSTRUCTIONS,
		.help = "Retired instructions." },
	[COL_DRAM_RATE] = { "dram_bytes_per_s", "DRAM(MB/s)", TRAFFIC(TRAFFIC_RATE),
		.help = "What the node's memory controllers moved, for every process and device." },
	[COL_DRAM_READ_RATE] = { "dram_read_bytes_per_s", "READ(MB/s)", TRAFFIC(TRAFFIC_READ_RATE),
		.help = "The part of that which was read." },
	[COL_DRAM_WRITE_RATE] = { "dram_write_bytes_per_s", "WRITE(MB/s)", TRAFFIC(TRAFFIC_WRITE_RATE),
		.help = "The part of that which was written." },
	[COL_SOCKET_RATE] = { "socket_dram_bytes_per_s", "SOCKET(MB/s)", TRAFFIC(TRAFFIC_SOCKET_RATE),
		.help = "The same for the whole socket, where its nodes' controllers cannot be told apart." },
	[COL_DRAM_BYTES] = { "dram_bytes", "DRAM(MB)", TRAFFIC(TRAFFIC_BYTES),
		.help = "What the node's memory controllers moved in the interval." },
	[COL_ADDR] = { "addr", "ADDR", figure_start, .unit = UNIT_ADDRESS, .width = 12,
		.help = "Where the page or the cache line starts." },
	[COL_PAGE_SIZE] = { "size", "SIZE", figure_size, .unit = UNIT_BYTES, .width = 4,
		.help = "The size of the page. Only root can tell, and only of a live process." },
	[COL_TIER] = { "tier", "TIER", figure_label, .unit = UNIT_TEXT, .width = 6,
		.help = "slow if the page's node has no CPUs, and otherwise remote." },
	[COL_USER_NODE] = { "cpu_node", "USED.BY", figure_node,
		.help = "The other node that uses it most." },
	[COL_HOTNESS] = { "hotness_pct", "HOT%", detail_payload, IN(page, hotness_pct), .decimals = 2, .width = 5,
		.help = "Its share of the recent remote accesses. A sample loses half its weight in 10 seconds." },
	[COL_SHARING] = { "sharing", "SHARING", figure_label, .unit = UNIT_TEXT,
		.help = "false if the threads use different bytes of the line, so that padding parts them; "
			"true if they use the same; or both." },
	[COL_OFFSET] = { "offset", "OFFSET", detail_payload, IN(sharing, offset),
		.help = "The byte of the line at which the access starts." },
	[COL_WRITES] = { "writes", "WRITES", detail_payload, IN(sharing, writes),
		.help = "The samples that wrote." },
	[COL_HITM] = { "hitm", "HITM", detail_payload, IN(sharing, hitm), BY_LEVEL,
		.help = "The samples that found the line modified in another core's cache." },
	[COL_CAUSE] = { "cause", "CAUSE", figure_label, .unit = UNIT_TEXT, .width = 11,
		.help = "Why its accesses are remote." },
	[COL_PREDICTED_PCT] = { "predicted_remote_pct", "AFTER%", detail_sampled, IN(advice, predicted_pct),
		PERCENT,
		.help = "The remote share that the same samples would have after the command." },
	[COL_LOST] = { "lost_cores", "LOST", detail_estimate, IN(advice, lost_cores), .decimals = 2, .width = 5,
		.help = "The time that remote accesses cost beyond local ones, as a number of CPUs." },
	[COL_EVIDENCE] = { "evidence", "WHY", detail_evidence, .unit = UNIT_TEXT,
		.help = "What the samples and the process's settings show." },
	[COL_COMMAND] = { "command", "RUN", detail_command, .unit = UNIT_TEXT,
		.help = "What to run, as root. Where no command can help, one that shows more." },
	CACHE_EVENT(L1D_ACCESSES, "l1d_accesses", "L1D",
		"Accesses to the L1 data cache, by loads and stores"),
	CACHE_EVENT(L1D_MISSES, "l1d_misses", "L1D>L2",
		"Requests to L2 that misses of the L1 data cache caused"),
	CACHE_EVENT(L1I_MISSES, "l1i_misses", "L1I>L2",
		"Requests to L2 that misses of the L1 instruction cache caused"),
	CACHE_EVENT(DTLB_L1_MISSES, "dtlb_l1_misses", "dTLB>L2",
		"Misses of the first-level data TLB"),
	CACHE_EVENT(DTLB_WALKS, "dtlb_walks", "dWALK",
		"Misses of both data TLBs, which walk the page tables"),
	CACHE_EVENT(ITLB_L2_HITS, "itlb_l2_hits", "iTLB.L2",
		"Misses of the first-level instruction TLB that hit the second"),
	CACHE_EVENT(ITLB_WALKS, "itlb_walks", "iWALK",
		"Misses of both instruction TLBs, which walk the page tables"),
	CACHE_EVENT(BRANCHES, "branches", "BRANCH",
		"Retired branches"),
	CACHE_EVENT(MISPREDICTS, "mispredicts", "MISPRED",
		"Retired branches that were mispredicted"),
	CACHE_EVENT(REMOTE_CACHE_FILLS, "remote_cache_fills", "R.FILL",
		"L1 fills from a cache in another node"),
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

bool column_is_left_aligned(enum column_id id)
{
	return columns[id].unit >= UNIT_STRIP;
}

int column_data_decimals(enum column_id id)
{
	const struct column *column = &columns[id];

	if (column->unit == UNIT_DURATION)
		return 1;
	return column->unit == UNIT_NUMBER && column->decimals ? column->decimals + 1 : 0;
}

struct value column_read(enum column_id id, const struct table *table, const struct row *row)
{
	if (!column_exists(id, table->snapshot->origin.abilities))
		return (struct value){ 0 };
	return columns[id].read(table, row, columns[id].variant);
}

char *column_format(enum column_id id, struct value value)
{
	return value_format(value, columns[id].unit, columns[id].decimals);
}
