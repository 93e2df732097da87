#include "common/sys/constraints.h"
#include "common/sys/rebinding.h"

#include "common/sys/binders.h"
#include "common/sys/mappers.h"
#include "common/sys/nodes.h"
#include "common/sys/page.h"
#include "common/sys/pinned.h"
#include "common/sys/procfs.h"
#include "common/sys/task_stat.h"
#include "common/util/clock.h"

#include <sys/stat.h>

/* Each thread's policy costs a walk of the mappings below the program, such as a JVM's heap. */
#define THREAD_POLICIES_NS (250 * NS_PER_MS)
#define FEW_BYTES (UINT64_C(1) << 20)
#define PROBED_PAGES 32
/* Huge pages are interleaved too, so a smaller mapping may be on one node by design. */
#define SPREAD_BYTES (UINT64_C(16) << 20)
#define SERVICE_NS (500 * NS_PER_MS)
#define PROBED_FILES 64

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

struct bindings_reader {
	struct constraints *constraints;
	const struct outsiders *outsiders; /* NULL if every other process is one. */
	struct maps maps;
	uint64_t stack;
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

/* Pages that were cached, or shared, before it mapped them are wherever they were put then. */
static bool is_ignored(const struct binding *policy, const struct numa_mapping *mapping)
{
	return policy->policy == POLICY_INTERLEAVED && mapping->file &&
	       node_bytes_total(&mapping->resident) >= SPREAD_BYTES && !explains(policy, mapping);
}

static struct binding binding_of(const struct bindings_reader *reader,
				 const struct numa_mapping *mapping)
{
	const struct binding stated = { mapping->start, mapping->policy, mapping->nodes };
	const struct binding *policy =
		vec_find(other, &reader->thread_policies, explains(other, mapping));
	struct binding binding = { mapping->start, .huge = mapping->hugetlb,
				   .giant = mapping->page_bytes > huge_page_bytes() };

	if (!has_same_policy(&stated, &reader->constraints->own))
		binding.owner = POLICY_OF_MAPPING;
	else if (policy)
		binding.owner = POLICY_OF_THREAD;
	if (binding.owner != POLICY_OF_THREAD)
		policy = &stated;
	if (!is_ignored(policy, mapping)) {
		binding.policy = policy->policy;
		idset_merge(&binding.nodes, &policy->nodes);
	}
	return binding;
}

static void add_mapping(const struct bindings_reader *reader, const struct numa_mapping *mapping)
{
	struct constraints *constraints = reader->constraints;
	const struct binding *last =
		constraints->bindings.count ? vec_last(&constraints->bindings) : NULL;
	const struct region *region = maps_find(&reader->maps, mapping->start);
	struct binding binding;

	if (last && mapping->start <= last->start)
		return;
	binding = binding_of(reader, mapping);
	node_bytes_merge(&constraints->resident, &mapping->resident);
	if (mapping->mapped_twice && is_mostly_shared(reader->pagemap, mapping->start,
						      node_bytes_total(&mapping->resident))) {
		node_bytes_merge(&constraints->common, &mapping->resident);
		binding.forked = !mapping->file;
		binding.shared =
			!region || outsiders_may_map(reader->outsiders, region, reader->stack);
	}
	if (binding.shared)
		node_bytes_merge(&constraints->shared, &mapping->resident);
	if (binding.huge)
		node_bytes_merge(&constraints->huge, &mapping->resident);
	if (last && has_same_policy(last, &binding) && last->owner == binding.owner &&
	    last->shared == binding.shared && last->forked == binding.forked &&
	    last->huge == binding.huge && last->giant == binding.giant)
		idset_free(&binding.nodes);
	else
		vec_add(&constraints->bindings, binding);
}

static void read_thread_policies(struct bindings_reader *reader, const char *root, int pid)
{
	const uint64_t until = clock_now() + THREAD_POLICIES_NS;
	AUTO_FREE struct numbers tids = { 0 };

	procfs_list_threads(&tids, root, pid);
	for (size_t i = 0; i < tids.list.count && clock_now() < until; i++) {
		const int tid = (int)tids.list.items[i];
		AUTO_FREE char *text = tid == reader->constraints->task
					       ? NULL
					       : numa_maps_read_policy(root, pid, tid);
		struct binding policy = { 0 };

		policy.policy = policy_parse(text ?: "", &policy.nodes);
		if (policy.policy == POLICY_DEFAULT ||
		    has_same_policy(&policy, &reader->constraints->own) ||
		    vec_find(other, &reader->thread_policies, has_same_policy(&policy, other)))
			idset_free(&policy.nodes);
		else
			vec_add(&reader->thread_policies, policy);
	}
}

/* `mappings` is the text of numa_maps. A library that is linked in cannot be seen there. */
static enum allocator find_allocator(const char *root, int task, const char *mappings)
{
	AUTO_FREE char *text = file_read("%s/proc/%d/environ", root, task);
	const char *settings = text ?: "";

	if (strstr(mappings, "/libjemalloc"))
		return strstr(settings, "percpu_arena:p") ? ALLOCATOR_OTHER : ALLOCATOR_JEMALLOC;
	if (strstr(mappings, "/libtcmalloc"))
		return ALLOCATOR_TCMALLOC;
	return strstr(settings, "MALLOC_ARENA_MAX=") || strstr(settings, "malloc.arena_max=")
		       ? ALLOCATOR_GLIBC
		       : ALLOCATOR_OTHER;
}

static uint64_t read_transparent_bytes(const char *root, int task)
{
	AUTO_FREE char *sums = file_read("%s/proc/%d/smaps_rollup", root, task);

	return file_kilobytes(sums, "AnonHugePages") + file_kilobytes(sums, "ShmemPmdMapped");
}

/* Returns whether enough is known. */
static bool read_bindings(struct constraints *constraints, const char *root, bool whole,
			  const struct outsiders *outsiders)
{
	const int pid = constraints->pid, task = constraints->task;
	AUTO_FREE char *text =
		whole ? numa_maps_read(root, task) : numa_maps_read_start(root, task);
	AUTO_FREE char *own = numa_maps_find_policy(text);
	struct bindings_reader reader = { constraints, outsiders };
	struct task_stat stat;
	struct numa_mapping mapping;

	if (!text || (!whole && !strstr(text, "interleave")))
		return false;
	constraints->own.policy = policy_parse(
		own ?: text + strcspn(text, " ") + !!strchr(text, ' '), &constraints->own.nodes);
	if (whole) {
		read_thread_policies(&reader, root, pid);
		constraints->allocator = find_allocator(root, task, text);
	}
	if (whole && outsiders && task_stat_read(&stat, root, pid, task)) {
		maps_load(&reader.maps, root, task);
		reader.stack = stat.stack;
	}
	reader.pagemap = pagemap_open(root, task);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (numa_maps_parse(&mapping, line))
			add_mapping(&reader, &mapping);
		numa_mapping_free(&mapping);
	}
	close(reader.pagemap);
	maps_free(&reader.maps);
	vec_each(policy, &reader.thread_policies)
		idset_free(&policy->nodes);
	vec_free(&reader.thread_policies);
	return true;
}

static void read_machine(struct constraints *constraints, const char *root)
{
	AUTO_FREE struct numbers found = { 0 };

	file_list_numbered(&found, "node", "%s/sys/devices/system/node", root);
	vec_each(node, &found.list) {
		node_bytes_add(&constraints->room, (unsigned long)*node,
			       nodes_read_room(root, (int)*node));
		node_bytes_add(&constraints->huge_room, (unsigned long)*node,
			       nodes_read_huge_room(root, (int)*node));
	}
}

static bool has_sockets(const char *root, int task)
{
	AUTO_FREE struct numbers files = { 0 };
	bool found = false;

	file_list_numbered(&files, "", "%s/proc/%d/fd", root, task);
	/* Under systemd the standard streams are sockets. */
	for (size_t i = 3; i < MIN(files.list.count, PROBED_FILES) && !found; i++) {
		AUTO_FREE char *path =
			xasprintf("%s/proc/%d/fd/%ld", root, task, files.list.items[i]);
		struct stat status;

		found = stat(path, &status) == 0 && S_ISSOCK(status.st_mode);
	}
	return found;
}

static struct constraints *read_process(const char *root, int pid, uint64_t most_bytes,
					const struct outsiders *outsiders)
{
	struct constraints *constraints = xcalloc(1, sizeof(*constraints));
	struct task_status status;

	constraints->pid = pid;
	constraints->task = status_read_living(&status, root, pid);
	if (!constraints->task ||
	    !read_bindings(constraints, root, status.resident_bytes <= most_bytes, outsiders)) {
		status_free(&status);
		constraints_free(constraints);
		return NULL;
	}
	constraints->pinned_bytes = pinned_bytes(root, constraints->task, &status);
	cpuset_read(&constraints->cpuset, root, pid, &status.cpus_allowed);
	read_machine(constraints, root);
	idset_merge(&constraints->mems, &status.mems_allowed);
	if (!idset_count(&status.mems_allowed))
		for (size_t node = 0; node < constraints->room.by_id.count; node++)
			idset_add(&constraints->mems, (int)node);
	status_free(&status);
	return constraints;
}

struct constraints *constraints_read(const char *root, int pid, uint64_t most_bytes)
{
	return read_process(root, pid, most_bytes, NULL);
}

/* It stands for `weight` processes. What they have in common counts once. */
static void add_member(struct constraints *all, const struct constraints *one, double weight)
{
	for (int node = 0; node < (int)one->resident.by_id.count; node++) {
		const uint64_t common = node_bytes_of(&one->common, node);
		const uint64_t own = node_bytes_of(&one->resident, node) - common;

		node_bytes_add(&all->resident, (unsigned long)node,
			       (uint64_t)(weight * (double)own) + common -
				       MIN(node_bytes_of(&all->common, node), common));
		node_bytes_add(&all->huge, (unsigned long)node,
			       MIN(node_bytes_of(&one->huge, node), own));
	}
	node_bytes_raise(&all->common, &one->common);
	node_bytes_raise(&all->shared, &one->shared);
	node_bytes_raise(&all->huge, &one->huge);
	all->pinned_bytes += one->pinned_bytes;
	all->cpuset.pinned_apart |= one->cpuset.pinned_apart ||
				    !idset_equal(&one->cpuset.affinity, &all->cpuset.affinity);
	idset_filter(&all->cpuset.cpus, &one->cpuset.cpus, true);
	idset_filter(&all->mems, &one->mems, true);
}

struct constraints *constraints_read_service(const char *root, const int *pids, size_t count,
					     uint64_t most_bytes)
{
	AUTO(outsiders_free) struct outsiders outsiders = { 0 };
	AUTO_FREE struct numbers inside = { 0 };
	struct constraints *all = NULL;
	uint64_t until;
	size_t tried = 0;

	for (size_t i = 0; i < count; i++)
		vec_add(&inside.list, pids[i]);
	numbers_sort(&inside);
	if (count > 1 && most_bytes == UINT64_MAX)
		outsiders_read(&outsiders, root, &inside, SERVICE_NS * 20);
	for (until = clock_now() + SERVICE_NS;
	     tried < count && (tried < 2 || clock_now() < until);) {
		struct constraints *one = read_process(root, pids[tried++], most_bytes,
						       outsiders.complete ? &outsiders : NULL);

		if (all && one)
			vec_add(&all->others, one);
		else if (one)
			all = one;
		else if (!all && file_exists("%s/proc/%d/task", root, pids[tried - 1]))
			break;
	}
	if (!all)
		return NULL;
	/* That takes another walk of the page tables, so only the busiest process is asked. */
	if (most_bytes == UINT64_MAX)
		all->transparent_bytes = read_transparent_bytes(root, all->task);
	cpuset_trace(&all->cpuset, &all->binders, root, all->pid);
	rebinding_mark_limits(&all->cpuset, root, most_bytes);
	binders_trace(all, root);
	for (size_t i = 0; i < all->others.count; i++)
		add_member(all, all->others.items[i], (double)(count - 1) / (double)(tried - 1));
	all->has_sockets = has_sockets(root, all->task);
	return all;
}
