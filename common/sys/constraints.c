#include "common/sys/constraints.h"

#include "common/sys/page.h"
#include "common/sys/status.h"
#include "common/util/file.h"
#include "common/util/pagesize.h"

#include <unistd.h>

#define NODES "%s/sys/devices/system/node"
/* Above the kernel's watermarks, so that filling a node does not set off reclaim. */
#define RESERVE_SHARE 0.03
#define LEAST_RESERVE (UINT64_C(32) << 20)
#define FEW_BYTES (UINT64_C(1) << 20)
#define PROBED_PAGES 32

/* One page that a child has yet to copy is enough for "mapmax", so ask of a spread of them. */
static bool is_mostly_shared(int pagemap, uint64_t start, uint64_t bytes)
{
	int balance = 0;

	for (uint64_t i = 0; bytes >= FEW_BYTES && i < PROBED_PAGES; i++) {
		const uint64_t entry =
			pagemap_word(pagemap, (start + i * (bytes / PROBED_PAGES)) / page_bytes());

		if (entry & PAGEMAP_PRESENT)
			balance += entry & PAGEMAP_EXCLUSIVE ? -1 : 1;
	}
	return balance >= 0;
}

static bool is_alike(const struct binding *a, const struct binding *b)
{
	return a->policy == b->policy && a->shared == b->shared && a->giant == b->giant &&
	       idset_equal(&a->nodes, &b->nodes);
}

static void add_mapping(struct constraints *constraints, const struct numa_mapping *mapping,
			int pagemap)
{
	const struct binding *last =
		constraints->bindings.count ? vec_last(&constraints->bindings) : NULL;
	const uint64_t resident = node_bytes_total(&mapping->resident);
	struct binding binding = { mapping->start, mapping->policy,
				   .giant = mapping->page_bytes > huge_page_bytes() };

	if (last && mapping->start <= last->start)
		return;
	idset_merge(&binding.nodes, &mapping->nodes);
	binding.shared =
		mapping->mapped_twice && is_mostly_shared(pagemap, mapping->start, resident);
	node_bytes_merge(&constraints->resident, &mapping->resident);
	constraints->shared_bytes += binding.shared ? resident : 0;
	if (last && is_alike(last, &binding))
		idset_free(&binding.nodes);
	else
		vec_add(&constraints->bindings, binding);
}

/* Returns whether enough is known. */
static bool read_bindings(struct constraints *constraints, const char *root, int pid, bool whole)
{
	AUTO_FREE char *text = whole ? numa_maps_read(root, pid) : numa_maps_read_start(root, pid);
	struct numa_mapping mapping;
	int pagemap;

	if (!text || (!whole && !strstr(text, "interleave")))
		return false;
	pagemap = pagemap_open(root, pid);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (numa_maps_parse(&mapping, line))
			add_mapping(constraints, &mapping, pagemap);
		numa_mapping_free(&mapping);
	}
	close(pagemap);
	return true;
}

uint64_t constraints_read_room(const char *root, int node)
{
	AUTO_FREE char *text = file_read(NODES "/node%d/meminfo", root, node);
	const uint64_t reserve =
		MAX((uint64_t)(RESERVE_SHARE * (double)file_kilobytes(text, "MemTotal")),
		    LEAST_RESERVE);
	const uint64_t cache = file_kilobytes(text, "Inactive(file)");
	const uint64_t spare =
		file_kilobytes(text, "MemFree") + cache - MIN(file_kilobytes(text, "Dirty"), cache);

	return spare - MIN(reserve, spare);
}

static void read_machine(struct constraints *constraints, const char *root)
{
	struct numbers found = { 0 };

	file_list_numbered(&found, "node", NODES, root);
	vec_each(node, &found.list)
		node_bytes_add(&constraints->room, (unsigned long)*node,
			       constraints_read_room(root, (int)*node));
	vec_free(&found.list);
}

struct constraints *constraints_read(const char *root, int pid, uint64_t most_bytes)
{
	struct constraints *constraints = xcalloc(1, sizeof(*constraints));
	struct task_status status;

	if (!status_read(&status, root, pid) ||
	    !read_bindings(constraints, root, pid, status.resident_bytes <= most_bytes)) {
		status_free(&status);
		constraints_free(constraints);
		return NULL;
	}
	cpuset_read(&constraints->cpuset, root, pid, &status.cpus_allowed);
	read_machine(constraints, root);
	idset_merge(&constraints->mems, &status.mems_allowed);
	if (!idset_count(&status.mems_allowed))
		for (size_t node = 0; node < constraints->room.by_id.count; node++)
			idset_add(&constraints->mems, (int)node);
	status_free(&status);
	return constraints;
}

void constraints_free(struct constraints *constraints)
{
	if (!constraints)
		return;
	vec_each(binding, &constraints->bindings)
		idset_free(&binding->nodes);
	vec_free(&constraints->bindings);
	cpuset_free(&constraints->cpuset);
	idset_free(&constraints->mems);
	node_bytes_free(&constraints->resident);
	node_bytes_free(&constraints->room);
	free(constraints);
}

const struct binding *constraints_binding(const struct constraints *constraints, uint64_t address)
{
	static const struct binding none;
	size_t low = 0, high = constraints ? constraints->bindings.count : 0;

	if (!high)
		return &none;
	while (high - low > 1) {
		const size_t middle = (low + high) / 2;

		if (constraints->bindings.items[middle].start <= address)
			low = middle;
		else
			high = middle;
	}
	return &constraints->bindings.items[low];
}

bool binding_opposes(const struct binding *binding, int node)
{
	return binding->policy == POLICY_INTERLEAVED ||
	       (binding->policy == POLICY_BOUND && !idset_has(&binding->nodes, node));
}
