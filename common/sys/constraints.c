#include "common/sys/constraints.h"

#include "common/sys/page.h"
#include "common/sys/policy.h"
#include "common/sys/room.h"
#include "common/sys/status.h"
#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/pagesize.h"

#include <unistd.h>

/* Each thread's policy costs a walk of the mappings below the program, such as a JVM's heap. */
#define THREAD_POLICIES_NS (250 * NS_PER_MS)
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

static bool has_same_policy(const struct binding *a, const struct binding *b)
{
	return a->policy == b->policy && idset_equal(&a->nodes, &b->nodes);
}

static bool is_alike(const struct binding *a, const struct binding *b)
{
	return has_same_policy(a, b) && a->owner == b->owner && a->shared == b->shared &&
	       a->huge == b->huge && a->giant == b->giant;
}

struct reading {
	struct constraints *constraints;
	int pagemap;
	VEC(struct binding) thread_policies; /* Those that differ from the process's. */
};

/* The kernel does not say which thread placed a page, so go by where the pages are. */
static bool explains(const struct binding *policy, const struct numa_mapping *mapping)
{
	const uint64_t total = node_bytes_total(&mapping->resident);
	uint64_t inside = 0, most = 0;

	idset_each(node, &policy->nodes) {
		inside += node_bytes_of(&mapping->resident, node);
		most = MAX(most, node_bytes_of(&mapping->resident, node));
	}
	return policy->policy == POLICY_INTERLEAVED ? inside - most > total / 4
						    : inside > total / 4;
}

static struct binding binding_of(const struct reading *reading, const struct numa_mapping *mapping)
{
	const struct binding stated = { mapping->start, mapping->policy, mapping->nodes };
	const struct binding *policy = &stated;
	struct binding binding = { mapping->start, .huge = mapping->hugetlb,
				   .giant = mapping->page_bytes > huge_page_bytes() };

	if (!has_same_policy(&stated, &reading->constraints->own))
		binding.owner = POLICY_OF_MAPPING;
	vec_each(other, &reading->thread_policies) {
		if (binding.owner == POLICY_OF_PROCESS && explains(other, mapping)) {
			policy = other;
			binding.owner = POLICY_OF_THREAD;
		}
	}
	binding.policy = policy->policy;
	idset_merge(&binding.nodes, &policy->nodes);
	binding.shared =
		mapping->mapped_twice && is_mostly_shared(reading->pagemap, mapping->start,
							  node_bytes_total(&mapping->resident));
	return binding;
}

static void add_mapping(const struct reading *reading, const struct numa_mapping *mapping)
{
	struct constraints *constraints = reading->constraints;
	const struct binding *last =
		constraints->bindings.count ? vec_last(&constraints->bindings) : NULL;
	struct binding binding;

	if (last && mapping->start <= last->start)
		return;
	binding = binding_of(reading, mapping);
	node_bytes_merge(&constraints->resident, &mapping->resident);
	if (binding.shared)
		node_bytes_merge(&constraints->shared, &mapping->resident);
	if (binding.huge)
		node_bytes_merge(&constraints->huge, &mapping->resident);
	if (last && is_alike(last, &binding))
		idset_free(&binding.nodes);
	else
		vec_add(&constraints->bindings, binding);
}

static void read_thread_policies(struct reading *reading, const char *root, int pid)
{
	const uint64_t until = clock_now() + THREAD_POLICIES_NS;
	struct numbers tids = { 0 };

	file_list_numbered(&tids, "", "%s/proc/%d/task", root, pid);
	for (size_t i = 0; i < tids.list.count && clock_now() < until; i++) {
		const int tid = (int)tids.list.items[i];
		AUTO_FREE char *text =
			tid == reading->constraints->task ? NULL : policy_read(root, pid, tid);
		struct binding policy = { 0 };
		bool known;

		policy.policy = numa_maps_parse_policy(text ? text : "", &policy.nodes);
		known = policy.policy == POLICY_DEFAULT ||
			has_same_policy(&policy, &reading->constraints->own);
		vec_each(other, &reading->thread_policies)
			known |= has_same_policy(&policy, other);
		if (known)
			idset_free(&policy.nodes);
		else
			vec_add(&reading->thread_policies, policy);
	}
	vec_free(&tids.list);
}

/* Returns whether enough is known. */
static bool read_bindings(struct constraints *constraints, const char *root, int pid, bool whole)
{
	const int task = constraints->task;
	AUTO_FREE char *text =
		whole ? numa_maps_read(root, task) : numa_maps_read_start(root, task);
	AUTO_FREE char *own = policy_parse(text);
	struct reading reading = { constraints };
	struct numa_mapping mapping;

	if (!text || (!whole && !strstr(text, "interleave")))
		return false;
	constraints->own.policy =
		numa_maps_parse_policy(own ? own : text + strcspn(text, " ") + !!strchr(text, ' '),
				       &constraints->own.nodes);
	if (whole)
		read_thread_policies(&reading, root, pid);
	reading.pagemap = pagemap_open(root, task);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (numa_maps_parse(&mapping, line))
			add_mapping(&reading, &mapping);
		numa_mapping_free(&mapping);
	}
	close(reading.pagemap);
	vec_each(policy, &reading.thread_policies)
		idset_free(&policy->nodes);
	vec_free(&reading.thread_policies);
	return true;
}

static void read_machine(struct constraints *constraints, const char *root)
{
	struct numbers found = { 0 };

	file_list_numbered(&found, "node", "%s/sys/devices/system/node", root);
	vec_each(node, &found.list) {
		node_bytes_add(&constraints->room, (unsigned long)*node,
			       room_read(root, (int)*node));
		node_bytes_add(&constraints->huge_room, (unsigned long)*node,
			       room_read_huge(root, (int)*node));
	}
	vec_free(&found.list);
}

struct constraints *constraints_read(const char *root, int pid, uint64_t most_bytes)
{
	struct constraints *constraints = xcalloc(1, sizeof(*constraints));
	struct task_status status;

	constraints->task = status_read_living(&status, root, pid);
	if (!constraints->task ||
	    !read_bindings(constraints, root, pid, status.resident_bytes <= most_bytes)) {
		status_free(&status);
		constraints_free(constraints);
		return NULL;
	}
	constraints->pinned_bytes = status.pinned_bytes;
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
	node_bytes_free(&constraints->shared);
	node_bytes_free(&constraints->huge);
	node_bytes_free(&constraints->room);
	node_bytes_free(&constraints->huge_room);
	idset_free(&constraints->own.nodes);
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
