#include "common/sys/nodes.h"

#include "common/util/file.h"

#include <inttypes.h>
#include <limits.h>

#define CPU_DIR "%s/sys/devices/system/cpu"
#define CACHE_DIR CPU_DIR "/cpu%d/cache"
#define NODE_DIR "%s/sys/devices/system/node"
/* Four times the most that a kernel can be built for. */
#define NODE_LIMIT 4096
/* Above the kernel's watermarks, so that filling a node does not set off reclaim. */
#define RESERVE_SHARE 0.03
#define LEAST_RESERVE (UINT64_C(32) << 20)

struct node_memory nodes_read_memory(const char *root, int node)
{
	AUTO_FREE char *text = file_read(NODE_DIR "/node%d/meminfo", root, node);

	if (!text && !file_exists(NODE_DIR "/node%d", root, node))
		text = file_read("%s/proc/meminfo", root);
	return (struct node_memory){
		.known = file_field(text, "MemTotal"),
		.total = file_kilobytes(text, "MemTotal"),
		.free = file_kilobytes(text, "MemFree"),
		.active = file_kilobytes(text, "Active"),
		.inactive = file_kilobytes(text, "Inactive"),
		.dirty = file_kilobytes(text, "Dirty"),
		.writeback = file_kilobytes(text, "Writeback"),
		.mapped = file_kilobytes(text, "Mapped"),
	};
}

uint64_t nodes_read_room(const char *root, int node)
{
	AUTO_FREE char *text = file_read(NODE_DIR "/node%d/meminfo", root, node);
	const uint64_t reserve =
		MAX((uint64_t)(RESERVE_SHARE * (double)file_kilobytes(text, "MemTotal")),
		    LEAST_RESERVE);
	const uint64_t cache = file_kilobytes(text, "Inactive(file)");
	const uint64_t spare =
		file_kilobytes(text, "MemFree") + cache - MIN(file_kilobytes(text, "Dirty"), cache);

	return spare - MIN(reserve, spare);
}

uint64_t nodes_read_huge_room(const char *root, int node)
{
	return huge_page_bytes() *
	       (uint64_t)file_number(
		       0, NODE_DIR "/node%d/hugepages/hugepages-%" PRIu64 "kB/free_hugepages", root,
		       node, huge_page_bytes() >> 10);
}

bool nodes_read_cpus(struct idset *cpus, const char *root, const char *list)
{
	AUTO_FREE char *text = file_read(CPU_DIR "/%s", root, list);

	return text && idset_parse_list(cpus, text) == 0;
}

enum balancing nodes_read_balancing(const char *root)
{
	const long long mode = file_number(-1, "%s/proc/sys/kernel/numa_balancing", root);

	/* A running kernel without the file was built without balancing. */
	if (mode < 0)
		return *root ? BALANCING_UNKNOWN : BALANCING_OFF;
	return mode ? BALANCING_ON : BALANCING_OFF;
}

static void read_online(struct idset *online, const char *root)
{
	AUTO_FREE struct numbers cpus = { 0 };

	if (nodes_read_cpus(online, root, "online"))
		return;
	file_list_numbered(&cpus, "cpu", CPU_DIR, root);
	vec_each(cpu, &cpus.list)
		if (*cpu < IDSET_LIMIT && file_number(1, CPU_DIR "/cpu%ld/online", root, *cpu))
			idset_add(online, (int)*cpu);
}

static int read_node_cpus(struct node *node, const char *root, const struct idset *online,
			  struct error *error)
{
	AUTO_FREE char *list = file_read(NODE_DIR "/node%d/cpulist", root, node->id);
	AUTO_FREE char *mask = list ? NULL : file_read(NODE_DIR "/node%d/cpumap", root, node->id);
	const int status = list ? idset_parse_list(&node->cpus, list)
				: idset_parse_mask(&node->cpus, mask ? mask : "");

	if (online->words.count)
		idset_filter(&node->cpus, online, true);
	if (status)
		return error_set(error, EINVAL,
				 "Cannot read '" NODE_DIR "/node%d/%s'. It is not %s.", root,
				 node->id, list ? "cpulist" : "cpumap",
				 list ? "a list of CPUs" : "a mask of CPUs");
	return 0;
}

static void read_distances(struct topology *topology, const char *root)
{
	const size_t count = topology->nodes.count;

	topology->distances = xcalloc(count * count, sizeof(int));
	for (size_t from = 0; from < count; from++) {
		AUTO_FREE char *text = file_read(NODE_DIR "/node%d/distance", root,
						 topology->nodes.items[from].id);
		char *at = text;

		for (size_t to = 0; at && to < count; to++)
			topology->distances[from * count + to] = (int)strtol(at, &at, 10);
	}
}

/* With node interleaving in the firmware, one node spans the sockets, and then has none. */
static int read_socket(const struct node *node, const char *root)
{
	int socket = NO_SOCKET;

	idset_each(cpu, &node->cpus) {
		const int own = (int)file_number(
			socket, CPU_DIR "/cpu%d/topology/physical_package_id", root, cpu);

		if (socket != NO_SOCKET && own != socket)
			return NO_SOCKET;
		socket = own;
	}
	return socket;
}

static void read_sockets(struct topology *topology, const char *root)
{
	const size_t count = topology->nodes.count;
	struct node *nodes = topology->nodes.items;

	for (size_t i = 0; i < count; i++)
		nodes[i].socket = read_socket(&nodes[i], root);
	for (size_t i = 0; i < count; i++) {
		int nearest = INT_MAX;

		for (size_t j = 0; j < count && !nodes[i].cpus.words.count; j++) {
			const int distance = topology->distances[j * count + i];

			if (nodes[j].cpus.words.count && distance > 0 && distance < nearest) {
				nearest = distance;
				nodes[i].socket = nodes[j].socket;
			}
		}
	}
}

/* Returns the N of its folder indexN. */
static long find_largest_cache(const char *root, int cpu, uint64_t *bytes)
{
	AUTO_FREE struct numbers indexes = { 0 };
	long largest = 0;

	*bytes = 0;
	file_list_numbered(&indexes, "index", CACHE_DIR, root, cpu);
	vec_each(index, &indexes.list) {
		const uint64_t size =
			(uint64_t)file_number(0, CACHE_DIR "/index%ld/size", root, cpu, *index)
			<< 10;

		largest = size > *bytes ? *index : largest;
		*bytes = MAX(*bytes, size);
	}
	return largest;
}

static void add_last_level_cache(struct topology *topology, const char *root, int cpu)
{
	struct shared_cache cache = { 0 };
	const long index = find_largest_cache(root, cpu, &cache.bytes);
	AUTO_FREE char *list = file_read(CACHE_DIR "/index%ld/shared_cpu_list", root, cpu, index);

	if (!cache.bytes)
		return;
	idset_parse_start(&cache.cpus, list);
	idset_add(&cache.cpus, cpu);
	vec_add(&topology->caches, cache);
}

static int read_nodes(struct topology *topology, const char *root, const struct idset *online,
		      struct error *error)
{
	AUTO_FREE struct numbers ids = { 0 };
	int status = 0;

	file_list_numbered(&ids, "node", NODE_DIR, root);
	if (ids.list.count && *vec_last(&ids.list) >= NODE_LIMIT)
		return error_set(error, ERANGE, "Node %ld is past the limit of %d.",
				 *vec_last(&ids.list), NODE_LIMIT - 1);
	for (size_t i = 0; status == 0 && i < ids.list.count; i++) {
		vec_add(&topology->nodes, (struct node){ .id = (int)ids.list.items[i] });
		status = read_node_cpus(vec_last(&topology->nodes), root, online, error);
	}
	if (status || topology->nodes.count)
		return status;

	if (!online->words.count)
		return error_set(error, ENOENT,
				 "Cannot find CPUs or nodes in '%s/sys/devices/system'.", root);
	vec_add(&topology->nodes, (struct node){ .id = 0 });
	idset_merge(&topology->nodes.items[0].cpus, online);
	return 0;
}

int nodes_read(struct topology *topology, const char *root, struct error *error)
{
	AUTO_FREE struct idset online = { 0 };
	int status;

	*topology = (struct topology){ .page_bytes = *root ? 0 : page_bytes() };
	read_online(&online, root);
	status = read_nodes(topology, root, &online, error);
	if (status) {
		topology_free(topology);
		return status;
	}
	vec_each(node, &topology->nodes)
		node->memory = nodes_read_memory(root, node->id);
	read_distances(topology, root);
	read_sockets(topology, root);
	vec_each(node, &topology->nodes)
		idset_each(cpu, &node->cpus)
			if (!topology_find_cache(topology, cpu))
				add_last_level_cache(topology, root, cpu);
	return 0;
}
