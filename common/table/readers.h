/*
 * The readers of the column table: how each figure follows from a row. Only the table and the files
 * that define readers include this.
 */
#pragma once

#include "common/table/table.h"

/* Every reader has the same parameters, and few need all three. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Of a share that is remote. */
#define RAISED_PCT 20
#define HIGH_PCT 50

static const struct value unknown = { 0 };

typedef struct value figure_reader(const struct table *table, const struct row *row, int variant);

/* Variants of the latency readers, beside LOCAL and REMOTE. */
enum { LATENCY_MEAN = NEITHER, LATENCY_P50, LATENCY_P99 };

enum { TRAFFIC_RATE, TRAFFIC_READ_RATE, TRAFFIC_WRITE_RATE, TRAFFIC_SOCKET_RATE, TRAFFIC_BYTES };

figure_reader figure_pid, figure_tid, figure_comm, figure_exited, figure_rank, figure_cpu_pct,
	figure_cores;
/* The variant is an offset: of a count in struct tally, or of a text in struct row. */
figure_reader figure_count, figure_text;
figure_reader figure_remote_pct, figure_margin;
figure_reader figure_cross_socket_pct, figure_kernel_pct, figure_access_pct;
figure_reader figure_memory_time_pct, figure_latency_cycles, figure_latency_ns, figure_probe_ns;
figure_reader figure_counter, figure_rma_per_lma, figure_per_instruction, figure_cpi;
/* The variant of the first is REMOTE, or NEITHER for all memory. */
figure_reader figure_stall_pct, figure_fills_remote_pct;
figure_reader figure_start, figure_size;
/* The variant of figure_memory is an offset in struct node_memory. */
figure_reader figure_node, figure_socket, figure_clock, figure_served_pct, figure_traffic,
	figure_memory;

/* These describe code, areas, data objects and pairs of nodes. Some look things up. */

/* The variant of the first three is the offset of a double in the row's payload. */
figure_reader detail_payload, detail_sampled, detail_estimate, detail_strip, detail_trend;
/* The variant of the first is the offset of a text in the payload. */
figure_reader detail_text, detail_group, detail_command_line, detail_area_kind;
figure_reader detail_members, detail_pids;
figure_reader detail_area_name, detail_variable, detail_access_nodes, detail_page_nodes,
	detail_resident;
figure_reader detail_mem_node, detail_distance, detail_pair_ns;
figure_reader detail_function, detail_function_start, detail_source, detail_line, detail_depth,
	detail_source_text;
figure_reader object_label, object_size, object_touched_at, object_type;
/* The variant of the first is the offset of an int in the payload, and of the second, of a series.
 */
figure_reader object_line, object_nodes;

/* These come from the inventory: placement, threads and devices. */

/* The variant of the first two is an enum memory_kind, or MEMORY_KINDS for all. */
figure_reader listed_bytes, listed_bytes_by_node, listed_remote_pct;
figure_reader listed_thread_node, listed_thread_cpus, listed_thread_policy, listed_vcpu;
figure_reader listed_crossing, listed_users;

/* These say what a node's memory holds, and what the kernel does to it. */

/* The variant is the offset of a double in struct node_state, or in struct huge_pool. */
figure_reader node_figure, node_machine_figure, node_pool_bytes;
/* The variant is an enum vm_counter. The last is of the whole machine. */
figure_reader node_count, node_rate, node_machine_rate;
figure_reader node_pools, node_l3_domains, node_l3_size;
/* Sentences for people. */
figure_reader node_l3_summary, node_balancing_summary, node_reclaim_summary;

/* The variant is the column whose bound or margin it is. */
figure_reader bounds_low, bounds_high, bounds_margin;
/* The variant of the second says whether each node has copies. */
figure_reader cost_remote_pct, cost_floor_pct;
figure_reader what_if_remote_pct, diff_figure, diff_change;
