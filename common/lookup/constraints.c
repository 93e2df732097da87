#include "common/lookup/constraints.h"

#include "common/os/nodes.h"
#include "common/util/file.h"

#define CGROUPS "%s/sys/fs/cgroup"
#define NODES "%s/sys/devices/system/node"
/* Above the kernel's watermarks, so that filling a node does not set off reclaim. */
#define RESERVE_SHARE 0.03
#define LEAST_RESERVE (UINT64_C(32) << 20)

uint64_t node_bytes_of(const struct node_bytes *bytes, int node)
{
	return node >= 0 && (size_t)node < bytes->by_id.count ? bytes->by_id.items[node] : 0;
}

static void add_bytes(struct node_bytes *bytes, unsigned long node, uint64_t more)
{
	if (node >= IDSET_LIMIT)
		return;
	vec_extend(&bytes->by_id, node + 1);
	bytes->by_id.items[node] += more;
}

static void parse_list(struct idset *set, const char *text)
{
	AUTO_FREE char *list =
		text ? xasprintf("%.*s", (int)strspn(text, "0123456789,-"), text) : NULL;

	if (list)
		idset_parse_list(set, list);
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* "MODE[=FLAGS][:NODES]", where two of the modes have a space in their names. */
static void parse_policy(struct binding *binding, const char *text)
{
	const bool interleaved = starts_with(text, "interleave") || starts_with(text, "weighted ");

	if (starts_with(text, "weighted ") || starts_with(text, "prefer ("))
		text = strchr(text, ' ') + 1;
	text += strcspn(text, ": ");
	if (*text != ':')
		return;
	parse_list(&binding->nodes, text + 1);
	binding->policy =
		interleaved && idset_count(&binding->nodes) > 1 ? POLICY_INTERLEAVED : POLICY_BOUND;
}

/* The kernel escapes each space and equals sign in a file's name. */
static void parse_line(struct constraints *constraints, char *line)
{
	const char *size = strstr(line, " kernelpagesize_kB=");
	const uint64_t page = size ? strtoull(strchr(size, '=') + 1, NULL, 10) << 10 : PAGE_BYTES;
	struct binding binding = { .start = strtoull(line, &line, 16) };
	const struct binding *last =
		constraints->bindings.count ? vec_last(&constraints->bindings) : NULL;

	if (*line != ' ' || (last && binding.start <= last->start))
		return;
	parse_policy(&binding, line + 1);
	binding.shared = strstr(line, " file=") && strstr(line, " mapmax=");
	while ((line = strstr(line, " N"))) {
		const unsigned long node = strtoul(line + 2, &line, 10);
		const uint64_t bytes = *line == '=' ? strtoull(line + 1, NULL, 10) * page : 0;

		add_bytes(&constraints->resident, node, bytes);
		constraints->shared_bytes += binding.shared ? bytes : 0;
	}
	if (last && last->policy == binding.policy && last->shared == binding.shared &&
	    idset_equal(&last->nodes, &binding.nodes))
		idset_free(&binding.nodes);
	else
		vec_add(&constraints->bindings, binding);
}

/* The folder of its cgroup in the hierarchy that has the cpusets; NULL if it has none. */
static char *find_cgroup(const char *root, int pid, bool *unified)
{
	AUTO_FREE char *text = file_read("%s/proc/%d/cgroup", root, pid);
	const char *path = NULL;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *id = strsep(&line, ":"), *controllers = strsep(&line, ":");

		*unified = !line || !strstr(controllers, "cpuset");
		if (!*unified)
			return xasprintf(CGROUPS "/cpuset%s", root, line);
		path = line && strcmp(id, "0") == 0 ? line : path;
	}
	return path ? xasprintf(CGROUPS "%s", root, path) : NULL;
}

/* A cgroup that has no cpuset of its own is under the nearest above it. Returns whether it found
 * one. */
static bool read_cpuset(struct constraints *constraints, const char *root, char *folder,
			bool unified)
{
	const size_t top = (size_t)snprintf(NULL, 0, CGROUPS, root);

	for (bool own = true; strlen(folder) >= top; *strrchr(folder, '/') = 0, own = false) {
		AUTO_FREE char *cpus = file_read(
			unified ? "%s/cpuset.cpus.effective" : "%s/cpuset.effective_cpus", folder);
		AUTO_FREE char *mems = NULL;

		if (!cpus)
			continue;
		parse_list(&constraints->cpus, cpus);
		mems = unified && own ? file_read("%s/../cpuset.mems.effective", folder) : NULL;
		parse_list(&constraints->parent_mems, mems);
		constraints->cpuset = mems ? xstrdup(folder) : NULL;
		return true;
	}
	return false;
}

static void read_cpus(struct constraints *constraints, const char *root, int pid)
{
	bool unified = true;
	AUTO_FREE char *folder = find_cgroup(root, pid, &unified);
	/* One outside our cgroup namespace cannot be read, and so allows only what is known to
	 * work. */
	const bool hidden = folder && strstr(folder, "/..");
	struct idset allowed, isolated = { 0 };

	if (!hidden && !(folder && read_cpuset(constraints, root, folder, unified)))
		nodes_read_cpus(&constraints->cpus, root, "online");
	nodes_read_cpus(&isolated, root, "isolated");
	allowed = constraints->cpus;
	constraints->cpus = (struct idset){ 0 };
	idset_each(cpu, &allowed)
		if (!idset_has(&isolated, cpu))
			idset_add(&constraints->cpus, cpu);
	idset_merge(&constraints->cpus, &constraints->affinity);
	idset_free(&isolated);
	idset_free(&allowed);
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
	const int cpu = MAX(idset_next(&constraints->affinity, 0), 0);
	struct numbers found = { 0 };

	file_list_numbered(&found, "node", NODES, root);
	vec_each(node, &found.list)
		add_bytes(&constraints->room, (unsigned long)*node,
			  constraints_read_room(root, (int)*node));
	file_list_numbered(&found, "index", "%s/sys/devices/system/cpu/cpu%d/cache", root, cpu);
	vec_each(index, &found.list) {
		const uint64_t kilobytes = (uint64_t)file_number(
			0, "%s/sys/devices/system/cpu/cpu%d/cache/index%ld/size", root, cpu,
			*index);

		constraints->cache_bytes = MAX(constraints->cache_bytes, kilobytes << 10);
	}
	vec_free(&found.list);
}

struct constraints *constraints_read(const char *root, int pid, uint64_t most_bytes)
{
	AUTO_FREE char *status = file_read("%s/proc/%d/status", root, pid);
	/* The first line holds the name, which could imitate any key. */
	const char *fields = status ? strchr(status, '\n') : NULL;
	AUTO_FREE char *maps = fields && file_kilobytes(fields, "VmRSS") <= most_bytes
				       ? file_read("%s/proc/%d/numa_maps", root, pid)
				       : NULL;
	struct constraints *constraints;

	if (!maps)
		return NULL;
	constraints = xcalloc(1, sizeof(*constraints));
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));)
		parse_line(constraints, line);
	parse_list(&constraints->affinity, file_field(fields, "Cpus_allowed_list"));
	read_cpus(constraints, root, pid);
	read_machine(constraints, root);
	/* A kernel without cpusets has no such line. */
	parse_list(&constraints->mems, file_field(fields, "Mems_allowed_list"));
	for (size_t node = 0;
	     !file_field(fields, "Mems_allowed_list") && node < constraints->room.by_id.count;
	     node++)
		idset_add(&constraints->mems, (int)node);
	return constraints;
}

void constraints_free(struct constraints *constraints)
{
	if (!constraints)
		return;
	vec_each(binding, &constraints->bindings)
		idset_free(&binding->nodes);
	vec_free(&constraints->bindings);
	idset_free(&constraints->affinity);
	idset_free(&constraints->cpus);
	idset_free(&constraints->mems);
	idset_free(&constraints->parent_mems);
	vec_free(&constraints->resident.by_id);
	vec_free(&constraints->room.by_id);
	free(constraints->cpuset);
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

		*(constraints->bindings.items[middle].start <= address ? &low : &high) = middle;
	}
	return &constraints->bindings.items[low];
}
