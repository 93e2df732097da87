#include "common/sys/caches.h"

#include "common/util/file.h"

#define CACHE_DIR "%s/sys/devices/system/cpu/cpu%d/cache"

/* Returns the N of its folder indexN. */
static long find_largest(const char *root, int cpu, uint64_t *bytes)
{
	struct numbers indexes = { 0 };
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
	vec_free(&indexes.list);
	return largest;
}

static void add_cache(struct topology *topology, const char *root, int cpu)
{
	struct shared_cache cache = { 0 };
	const long index = find_largest(root, cpu, &cache.bytes);
	AUTO_FREE char *list = file_read(CACHE_DIR "/index%ld/shared_cpu_list", root, cpu, index);

	if (!cache.bytes)
		return;
	idset_parse_start(&cache.cpus, list);
	idset_add(&cache.cpus, cpu);
	vec_add(&topology->caches, cache);
}

void caches_read(struct topology *topology, const char *root)
{
	vec_each(node, &topology->nodes)
		idset_each(cpu, &node->cpus)
			if (!topology_find_cache(topology, cpu))
				add_cache(topology, root, cpu);
}
