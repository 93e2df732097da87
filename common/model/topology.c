#include "common/model/topology.h"

int topology_find(const struct topology *topology, int id)
{
	const int count = (int)topology->nodes.count;

	if (id >= 0 && id < count && topology->nodes.items[id].id == id)
		return id;
	for (int i = 0; id >= 0 && i < count; i++)
		if (topology->nodes.items[i].id == id)
			return i;
	return NO_NODE;
}

int topology_find_cpu(const struct topology *topology, int cpu)
{
	for (size_t i = 0; i < topology->nodes.count; i++)
		if (idset_has(&topology->nodes.items[i].cpus, cpu))
			return (int)i;
	return NO_NODE;
}

const struct shared_cache *topology_find_cache(const struct topology *topology, int cpu)
{
	return vec_find(cache, &topology->caches, idset_has(&cache->cpus, cpu));
}

bool node_has_cpus(const struct node *node)
{
	return idset_next(&node->cpus, 0) >= 0;
}

bool node_has_memory(const struct node *node)
{
	return !node->memory.known || node->memory.total;
}

int topology_sole_memory(const struct topology *topology)
{
	int found = NO_NODE;

	for (size_t i = 0; i < topology->nodes.count; i++) {
		if (!node_has_memory(&topology->nodes.items[i]))
			continue;
		if (found != NO_NODE)
			return NO_NODE;
		found = (int)i;
	}
	return found;
}

int topology_cpu_count(const struct topology *topology)
{
	int count = 0;

	vec_each(node, &topology->nodes)
		count += idset_count(&node->cpus);
	return count;
}

void topology_copy(struct topology *copy, const struct topology *topology)
{
	const size_t count = topology->nodes.count;

	*copy = (struct topology){ .page_bytes = topology->page_bytes };
	vec_each(node, &topology->nodes) {
		vec_add(&copy->nodes, (struct node){ .id = node->id,
						     .socket = node->socket,
						     .memory = node->memory });
		idset_merge(&vec_last(&copy->nodes)->cpus, &node->cpus);
	}
	vec_each(cache, &topology->caches) {
		vec_add(&copy->caches, (struct shared_cache){ .bytes = cache->bytes });
		idset_merge(&vec_last(&copy->caches)->cpus, &cache->cpus);
	}
	copy->distances = xmemdup(topology->distances, count * count * sizeof(int));
}

void topology_free(struct topology *topology)
{
	vec_each(node, &topology->nodes)
		idset_free(&node->cpus);
	vec_free(&topology->nodes);
	vec_each(cache, &topology->caches)
		idset_free(&cache->cpus);
	vec_free(&topology->caches);
	free(topology->distances);
	topology->distances = NULL;
}

bool topology_can_be_remote(const struct topology *topology, bool across_sockets)
{
	vec_each(from, &topology->nodes)
		vec_each(to, &topology->nodes)
			if (from != to && node_has_cpus(from) && node_has_memory(to) &&
			    (!across_sockets || from->socket == NO_SOCKET ||
			     from->socket != to->socket))
				return true;
	return !topology->nodes.count;
}
