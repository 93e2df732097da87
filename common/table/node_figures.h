/* The readers of the columns that say what a node's memory holds, and what the kernel does to it.
 */
#pragma once

#include "common/table/figures.h"

/* The variant is the offset of a double in struct node_state, or in struct huge_pool. */
figure_reader node_figure, node_machine_figure, node_pool_bytes;
/* The variant is an enum vm_counter. The last is of the whole machine. */
figure_reader node_count, node_rate, node_machine_rate;
figure_reader node_pools, node_l3_domains, node_l3_size;
/* Sentences for people. */
figure_reader node_l3_summary, node_balancing_summary, node_reclaim_summary;
