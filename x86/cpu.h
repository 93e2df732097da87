/* The machine that a source is planned for. */
#pragma once

#include "common/sys/cpu_id.h"

/* This machine if `root` is "", or else a capture. */
struct machine {
	const char *root;
	struct cpu_id cpu;
};

size_t machine_node_count(const struct machine *machine);
/* Whether the CPUs of one socket are in several nodes, as with sub-NUMA clustering. */
bool machine_has_split_socket(const struct machine *machine);
bool machine_has_cpuless_memory(const struct machine *machine);
