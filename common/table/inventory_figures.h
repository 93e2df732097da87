/* The readers of the columns that come from the inventory: placement, threads and devices. */
#pragma once

#include "common/table/figures.h"

/* The variant of the first two is an enum memory_kind, or MEMORY_KINDS for all. */
figure_reader listed_bytes, listed_bytes_by_node, listed_remote_pct;
figure_reader listed_thread_node, listed_thread_cpus, listed_thread_policy, listed_vcpu;
figure_reader listed_crossing, listed_users;
