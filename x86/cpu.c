#include "x86/cpu.h"

#include "common/sys/nodes.h"

size_t machine_node_count(const struct machine *machine)
{
	struct topology topology;
	struct error ignored;
	size_t count;

	nodes_read(&topology, machine->root, &ignored);
	count = topology.nodes.count;
	topology_free(&topology);
	return count;
}

bool machine_has_cpuless_memory(const struct machine *machine)
{
	struct topology topology;
	struct error ignored;
	bool found = false;

	nodes_read(&topology, machine->root, &ignored);
	vec_each(node, &topology.nodes)
		found |= !idset_count(&node->cpus) && node_has_memory(node);
	topology_free(&topology);
	return found;
}

bool machine_has_split_socket(const struct machine *machine)
{
	struct topology topology;
	struct error ignored;
	bool found = false;

	nodes_read(&topology, machine->root, &ignored);
	vec_each(node, &topology.nodes)
		for (const struct node *other = topology.nodes.items; other < node; other++)
			found |= node->socket != NO_SOCKET && node->socket == other->socket &&
				 node_has_cpus(node) && node_has_cpus(other);
	topology_free(&topology);
	return found;
}
