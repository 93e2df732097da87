#include "common/sys/constraints.h"

#include "common/sys/page.h"

#include "common/util/file.h"

#include <fcntl.h>
#include <unistd.h>

#define NODES "%s/sys/devices/system/node"
/* Above the kernel's watermarks, so that filling a node does not set off reclaim. */
#define RESERVE_SHARE 0.03
#define LEAST_RESERVE (UINT64_C(32) << 20)
#define FEW_BYTES (UINT64_C(1) << 20)
#define PROBED_PAGES 32

uint64_t node_bytes_of(const struct node_bytes *bytes, int node)
{
	return node >= 0 && (size_t)node < bytes->by_id.count ? bytes->by_id.items[node] : 0;
}

void node_bytes_add(struct node_bytes *bytes, unsigned long node, uint64_t more)
{
	if (node >= IDSET_LIMIT)
		return;
	vec_extend(&bytes->by_id, node + 1);
	bytes->by_id.items[node] += more;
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
	idset_parse_start(&binding->nodes, text + 1);
	binding->policy =
		interleaved && idset_count(&binding->nodes) > 1 ? POLICY_INTERLEAVED : POLICY_BOUND;
}

/* One page that a child has yet to copy is enough for "mapmax", so ask of a spread of them. */
static bool is_mostly_shared(int pagemap, uint64_t start, uint64_t bytes)
{
	int balance = 0;

	for (uint64_t i = 0; bytes >= FEW_BYTES && i < PROBED_PAGES; i++) {
		const uint64_t entry =
			pagemap_word(pagemap, (start + i * (bytes / PROBED_PAGES)) / PAGE_BYTES);

		if (entry & PAGEMAP_PRESENT)
			balance += entry & PAGEMAP_EXCLUSIVE ? -1 : 1;
	}
	return balance >= 0;
}

/* The kernel escapes each space and equals sign in a file's name. */
static void parse_line(struct constraints *constraints, char *line, int pagemap)
{
	const char *size = strstr(line, " kernelpagesize_kB=");
	const uint64_t page = size ? strtoull(strchr(size, '=') + 1, NULL, 10) << 10 : PAGE_BYTES;
	const bool mapped_twice = strstr(line, " mapmax=");
	struct binding binding = { .start = strtoull(line, &line, 16),
				   .giant = page > HUGE_PAGE_BYTES };
	const bool first = !constraints->bindings.count;
	const struct binding *last = first ? &binding : vec_last(&constraints->bindings);
	uint64_t resident = 0;

	if (*line != ' ' || (!first && binding.start <= last->start))
		return;
	parse_policy(&binding, line + 1);
	while ((line = strstr(line, " N"))) {
		const unsigned long node = strtoul(line + 2, &line, 10);
		const uint64_t bytes = *line == '=' ? strtoull(line + 1, NULL, 10) * page : 0;

		node_bytes_add(&constraints->resident, node, bytes);
		resident += bytes;
	}
	binding.shared = mapped_twice && is_mostly_shared(pagemap, binding.start, resident);
	constraints->shared_bytes += binding.shared ? resident : 0;
	if (!first && last->policy == binding.policy && last->shared == binding.shared &&
	    last->giant == binding.giant && idset_equal(&last->nodes, &binding.nodes))
		idset_free(&binding.nodes);
	else
		vec_add(&constraints->bindings, binding);
}

/* So short a read walks only the first mapping, which is the program's. */
static char *read_if_interleaved(const char *root, int pid)
{
	AUTO_FREE char *path = xasprintf("%s/proc/%d/numa_maps", root, pid);
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	char start[48] = "";
	const bool got = read(fd, start, sizeof(start) - 1) > 0;

	close(fd);
	start[strcspn(start, "/\n")] = 0;
	return got && strstr(start, "interleave") ? xstrdup(start) : NULL;
}

static bool read_bindings(struct constraints *constraints, const char *root, int pid, bool whole)
{
	AUTO_FREE char *maps = whole ? file_read("%s/proc/%d/numa_maps", root, pid)
				     : read_if_interleaved(root, pid);
	const int pagemap = pagemap_open(root, pid);

	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));)
		parse_line(constraints, line, pagemap);
	close(pagemap);
	return maps;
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
	const int cpu = MAX(idset_next(&constraints->cpuset.affinity, 0), 0);
	struct numbers found = { 0 };

	file_list_numbered(&found, "node", NODES, root);
	vec_each(node, &found.list)
		node_bytes_add(&constraints->room, (unsigned long)*node,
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
	const char *mems = file_field(fields, "Mems_allowed_list");
	struct constraints *constraints = xcalloc(1, sizeof(*constraints));

	if (!fields ||
	    !read_bindings(constraints, root, pid, file_kilobytes(fields, "VmRSS") <= most_bytes)) {
		constraints_free(constraints);
		return NULL;
	}
	cpuset_read(&constraints->cpuset, root, pid);
	read_machine(constraints, root);
	idset_parse_start(&constraints->mems, mems);
	/* A kernel without cpusets has no such line. */
	for (size_t node = 0; !mems && node < constraints->room.by_id.count; node++)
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
	cpuset_free(&constraints->cpuset);
	idset_free(&constraints->mems);

	vec_free(&constraints->resident.by_id);
	vec_free(&constraints->room.by_id);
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

bool binding_opposes(const struct binding *binding, int node)
{
	return binding->policy == POLICY_INTERLEAVED ||
	       (binding->policy == POLICY_BOUND && !idset_has(&binding->nodes, node));
}
