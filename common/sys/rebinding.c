#include "common/sys/rebinding.h"

#include "common/sys/numa_maps.h"
#include "common/sys/procfs.h"
#include "common/util/intmap.h"
#include "common/util/text.h"

#include <dirent.h>
#include <errno.h>

/* Whatever runs gets a few pages on any node that it may use. */
#define FEW_BYTES (1 << 20)

/* One change that is thought of. */
struct rebinding {
	struct idset nodes; /* Those that the cgroup at hand would have in effect. */
	char **harm;
};

struct rebindings {
	const char *root, *spared;
	struct idset before;
	uint64_t most_bytes;
	VEC(struct rebinding) list;
};

static void rebindings_free(struct rebindings *all)
{
	vec_each(each, &all->list)
		idset_free(&each->nodes);
	vec_free(&all->list);
	idset_free(&all->before);
}

/* As node_remap() in the kernel. */
static int remap(int node, const struct idset *before, const struct idset *after)
{
	int position = 0, result = idset_next(after, 0);

	if (!idset_has(before, node) || result < 0)
		return node;
	idset_each(id, before)
		position += id < node;
	for (position %= idset_count(after); position; position--)
		result = idset_next(after, result + 1);
	return result;
}

/*
 * A preference is never remapped. A static policy only gains nodes that it has asked for. Relative
 * ones, and those with the flag for balancing, go by a mask that numa_maps does not show.
 */
bool rebinding_changes_policy(const char *policy, const struct idset *before,
			      const struct idset *after)
{
	AUTO_FREE struct idset nodes = { 0 }, remapped = { 0 };
	const char *flags;

	if (policy_parse(policy, &nodes) == POLICY_DEFAULT || text_starts(policy, "prefer") ||
	    idset_equal(before, after))
		return false;
	flags = policy + strcspn(policy, "=:");
	if (text_starts(flags, "=static"))
		return !idset_is_within(&nodes, after);
	idset_each(node, &nodes)
		idset_add(&remapped, remap(node, before, after));
	return *flags == '=' || !idset_equal(&nodes, &remapped);
}

static void blame(const struct rebindings *all, const struct rebinding *change, int pid,
		  const char *deed)
{
	char name[NAME_SIZE] = "";

	if (*change->harm)
		return;
	procfs_name(all->root, pid, pid, name);
	*change->harm = xasprintf("%s of %s (%d)", deed, name, pid);
}

static void check_policy(const struct rebindings *all, int pid, const char *policy)
{
	vec_each(change, &all->list)
		if (policy && rebinding_changes_policy(policy, &all->before, &change->nodes))
			blame(all, change, pid, "change the memory policy");
}

static bool is_spared(const struct rebindings *all, int pid)
{
	AUTO_FREE char *path = all->spared ? procfs_cgroup(all->root, pid) : NULL;

	return path && text_starts(path, all->spared) && strchr("/", path[strlen(all->spared)]);
}

static void check_pages(const struct rebindings *all, int pid, const struct node_bytes *resident)
{
	vec_each(change, &all->list) {
		uint64_t lost = 0;

		idset_each(node, &all->before)
			lost += idset_has(&change->nodes, node) ? 0 : node_bytes_of(resident, node);
		if (lost > FEW_BYTES && !is_spared(all, pid))
			blame(all, change, pid, "move the pages");
	}
}

/* Programs and libraries are wherever they were first read, and do not count as its pages. */
static void check_process(const struct rebindings *all, int pid, int tid)
{
	AUTO_FREE char *status = file_read("%s/proc/%d/status", all->root, tid);
	const bool large = status && file_kilobytes(status, "VmRSS") > all->most_bytes;
	AUTO_FREE char *text = large ? NULL : numa_maps_read(all->root, tid);
	const bool unread = large || (!text && (errno == EACCES || errno == EPERM));
	AUTO(maps_free) struct maps maps = { 0 };
	struct node_bytes resident = { 0 };

	vec_each(change, &all->list)
		if (unread)
			blame(all, change, pid, "perhaps change the unknown memory policy");
	maps_load(&maps, all->root, tid);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		struct numa_mapping mapping;
		const struct region *region;

		if (!numa_maps_parse(&mapping, line))
			continue;
		check_policy(all, pid, strchr(line, ' ') + 1);
		region = maps_find(&maps, mapping.start);
		if (!region || !region->constant)
			node_bytes_parse(&resident, line, mapping.page_bytes);
		numa_mapping_free(&mapping);
	}
	check_pages(all, pid, &resident);
	node_bytes_free(&resident);
}

static void check_tasks(const struct rebindings *all, const char *folder)
{
	AUTO_FREE struct numbers tids = { 0 };
	AUTO_FREE struct intmap seen = { 0 };

	file_read_numbers(&tids, "%s/cgroup.threads", folder);
	vec_each(each, &tids.list) {
		const int tid = (int)*each, pid = procfs_ids(all->root, tid).pid;
		AUTO_FREE char *policy = NULL;

		if (!pid || !procfs_is_alive(all->root, pid, tid))
			continue;
		if (intmap_add(&seen, (uint64_t)pid))
			check_process(all, pid, tid);
		else
			policy = numa_maps_read_policy(all->root, pid, tid);
		check_policy(all, pid, policy);
	}
}

static struct idset read_nodes(const char *folder, const char *file)
{
	AUTO_FREE char *list = file_read("%s/%s", folder, file);
	struct idset nodes = { 0 };

	idset_parse_start(&nodes, list);
	return nodes;
}

/* A cgroup that asks for none of its parent's nodes has all of them. */
static void add_change(struct rebindings *all, const struct idset *mems, const struct idset *parent,
		       char **harm)
{
	struct rebinding change = { .harm = harm };

	idset_merge(&change.nodes, parent);
	if (idset_intersects(mems, parent))
		idset_filter(&change.nodes, mems, true);
	if (*harm || idset_equal(&change.nodes, &all->before))
		idset_free(&change.nodes);
	else
		vec_add(&all->list, change);
}

// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than a path is long.
static void check_cgroup(const struct rebindings *all, const char *folder)
{
	DIR *entries = all->list.count ? opendir(folder) : NULL;

	if (!entries)
		return;
	check_tasks(all, folder);
	for (const struct dirent *entry; (entry = readdir(entries));) {
		AUTO(rebindings_free) struct rebindings below = { all->root, all->spared,
								  .most_bytes = all->most_bytes };
		AUTO_FREE struct idset mems = { 0 };
		AUTO_FREE char *child = NULL;

		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		child = xasprintf("%s/%s", folder, entry->d_name);
		mems = read_nodes(child, "cpuset.mems");
		below.before = read_nodes(child, "cpuset.mems.effective");
		if (!idset_count(&below.before))
			idset_merge(&below.before, &all->before);
		vec_each(change, &all->list)
			add_change(&below, &mems, &change->nodes, change->harm);
		check_cgroup(&below, child);
	}
	closedir(entries);
}

char *rebinding_harm(const char *root, const char *folder, const struct idset *mems,
		     const char *spared)
{
	AUTO(rebindings_free)
	struct rebindings all = { root, spared, read_nodes(folder, "cpuset.mems.effective"),
				  UINT64_MAX };
	AUTO_FREE struct idset parent = read_nodes(folder, "../cpuset.mems.effective");
	char *harm = NULL;

	add_change(&all, mems, idset_count(&parent) ? &parent : mems, &harm);
	check_cgroup(&all, folder);
	return harm;
}

/* The cgroups above it get the node first. */
static void mark_limit(struct cpuset_limit *limit, const struct idset *nodes, const char *root,
		       uint64_t most_bytes)
{
	AUTO(rebindings_free)
	struct rebindings all = { root, NULL, read_nodes(limit->folder, "cpuset.mems.effective"),
				  most_bytes };
	AUTO_FREE char **harms = xcalloc((size_t)idset_count(nodes) + 1, sizeof(*harms));
	char **harm = harms;

	idset_each(node, nodes) {
		AUTO_FREE struct idset wider = { 0 };

		idset_merge(&wider, &all.before);
		idset_add(&wider, node);
		add_change(&all, &wider, &wider, harm++);
	}
	check_cgroup(&all, limit->folder);
	harm = harms;
	idset_each(node, nodes) {
		if (*harm)
			idset_add(&limit->harmful, node);
		if (limit->harm)
			free(*harm++);
		else
			limit->harm = *harm++;
	}
}

void rebinding_mark_limits(struct cpuset *cpuset, const char *root, uint64_t most_bytes)
{
	vec_each(limit, &cpuset->limits)
		if (limit->manager != CPUSET_FIXED)
			mark_limit(limit, &cpuset->parent_mems, root, most_bytes);
}
