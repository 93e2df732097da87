/* The readers of the column table: how each figure follows from a row. */
#pragma once

#include "common/table/table.h"

typedef struct value figure_reader(const struct table *table, const struct row *row, int variant);

/* Variants of the latency readers, beside LOCAL and REMOTE. */
enum { LATENCY_MEAN = NEITHER, LATENCY_P50, LATENCY_P99 };

enum { TRAFFIC_RATE, TRAFFIC_READ_RATE, TRAFFIC_WRITE_RATE, TRAFFIC_SOCKET_RATE, TRAFFIC_BYTES };

figure_reader figure_pid, figure_tid, figure_comm, figure_exited, figure_cpu_pct, figure_cores;
figure_reader figure_samples, figure_count, figure_remote_pct, figure_margin;
figure_reader figure_cross_socket_pct, figure_remote_cache, figure_kernel_pct, figure_access_pct;
figure_reader figure_memory_time_pct, figure_latency_cycles, figure_latency_ns, figure_probe_ns;
figure_reader figure_counter, figure_rma_per_lma, figure_per_instruction, figure_cpi;
/* The variant of the first is REMOTE, or NEITHER for all memory. */
figure_reader figure_stall_pct, figure_unplaced, figure_fills_remote_pct;
figure_reader figure_start, figure_size, figure_label;
/* The variant of figure_memory is an offset in struct node_memory. */
figure_reader figure_node, figure_socket, figure_clock, figure_served_pct, figure_traffic,
	figure_memory;
