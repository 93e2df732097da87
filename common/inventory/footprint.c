/* The exact footprint of a small process, and the last resorts for a large one. */
#include "common/inventory/footprint.h"

#include "common/sys/numa_maps.h"
#include "common/util/text.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <sys/vfs.h>

/* An empty page table is walked too, but some thirty times as fast as a full one. */
#define MOST_TABLE_BYTES (UINT64_C(8) << 20)
/* Machines with pages of 16 or 64 KiB have pools of this size too. */
#define USUAL_HUGETLB_BYTES (UINT64_C(2) << 20)
/* A cgroup stands for a process that has this share of its memory. */
#define LEAST_CGROUP_SHARE 0.8

const struct maps *footprint_maps(struct measured_process *process)
{
	if (!process->maps.read_at)
		maps_load(&process->maps, process->root, process->tid);
	return &process->maps;
}

bool footprint_is_small(const struct task_status *status)
{
	return status->resident_bytes + status->hugetlb_bytes / pages_per_table() <=
		       FOOTPRINT_WALK_BYTES &&
	       status->table_bytes <= MOST_TABLE_BYTES;
}

bool footprint_is_hugetlb(const struct measured_process *process, const struct mapping *mapping)
{
	AUTO_FREE char *link = NULL;
	struct statfs about;

	if (!process->status->hugetlb_bytes || *mapping->name != '/' ||
	    (mapping->start | mapping->end) % MIN(huge_page_bytes(), USUAL_HUGETLB_BYTES))
		return false;
	link = xasprintf("%s/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process->root, process->tid,
			 mapping->start, mapping->end);
	/* Only root may follow that link. */
	if (statfs(link, &about))
		return strstr(mapping->name, "huge");
	return about.f_type == HUGETLBFS_MAGIC;
}

void footprint_add_part(struct footprint *footprint, const struct mapping *mapping,
			enum memory_kind kind, const struct node_bytes *bytes)
{
	struct shared_part part = { segment_key(mapping), kind, .start = mapping->start,
				    mapping->end };

	node_bytes_merge(&part.bytes, bytes);
	vec_add(&footprint->parts, part);
}

enum memory_kind footprint_kind_of_file(const char *name)
{
	return segment_name_is_shared(name) ? MEMORY_SHARED : MEMORY_FILE;
}

static enum memory_kind kind_of(const struct numa_mapping *mapping)
{
	if (mapping->hugetlb)
		return MEMORY_HUGE;
	return mapping->file ? footprint_kind_of_file(mapping->file) : MEMORY_PRIVATE;
}

/* A private mapping of a file also holds the copies that were written to. Moves those to `copies`.
 */
static void take_copies(struct numa_mapping *mapping, struct node_bytes *copies)
{
	node_bytes_merge(copies, &mapping->resident);
	node_bytes_scale_to(copies, MIN(mapping->anonymous_bytes, node_bytes_total(copies)));
	for (size_t node = 0; node < copies->by_id.count; node++)
		mapping->resident.by_id.items[node] -=
			MIN(copies->by_id.items[node], mapping->resident.by_id.items[node]);
}

static void add_mapping(struct footprint *footprint, struct measured_process *process,
			struct numa_mapping *mapping)
{
	const enum memory_kind kind = kind_of(mapping);
	AUTO_FREE struct node_bytes copies = { 0 };
	const struct region *region;

	if (kind != MEMORY_HUGE && mapping->anonymous_bytes)
		take_copies(mapping, &copies);
	node_bytes_merge(&footprint->resident[MEMORY_PRIVATE], &copies);
	node_bytes_merge(&footprint->resident[kind], &mapping->resident);
	if (!process->wants_parts || kind == MEMORY_PRIVATE ||
	    (kind == MEMORY_FILE && node_bytes_total(&mapping->resident) < SMALL_PART_BYTES))
		return;
	region = maps_find(footprint_maps(process), mapping->start);
	if (region)
		footprint_add_part(footprint, &region->mapping, kind, &mapping->resident);
}

void footprint_parse(struct footprint *footprint, struct measured_process *process, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		struct numa_mapping mapping;

		if (!numa_maps_parse(&mapping, line))
			continue;
		add_mapping(footprint, process, &mapping);
		numa_mapping_free(&mapping);
		footprint->known = true;
	}
}

/* Adds the line that starts so, as in "anon N0=123 N1=456", which is in bytes. */
static void parse_cgroup_line(struct node_bytes *bytes, const char *text, const char *start)
{
	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (text_starts(line, start))
			node_bytes_parse(bytes, line, 1);
	}
}

static void divide(struct node_bytes *bytes, uint64_t total, const struct node_bytes *like)
{
	if (total)
		node_bytes_merge(bytes, like);
	node_bytes_scale_to(bytes, total);
}

void footprint_from_cgroup(struct footprint *footprint, const struct task_status *status,
			   const char *numa_stat)
{
	AUTO_FREE struct node_bytes anonymous = { 0 }, mapped = { 0 };
	double share;

	parse_cgroup_line(&anonymous, numa_stat, "anon ");
	parse_cgroup_line(&mapped, numa_stat, "file_mapped ");
	share = (double)status->resident_bytes /
		(double)MAX(node_bytes_total(&anonymous) + node_bytes_total(&mapped), 1);
	/* A process that has more than its cgroup has brought it along from another. */
	if (share >= LEAST_CGROUP_SHARE && share <= 1 / LEAST_CGROUP_SHARE &&
	    !status->hugetlb_bytes) {
		divide(&footprint->resident[MEMORY_PRIVATE], status->anonymous_bytes, &anonymous);
		divide(&footprint->resident[MEMORY_SHARED], status->shared_bytes, &mapped);
		divide(&footprint->resident[MEMORY_FILE], status->file_bytes,
		       node_bytes_total(&mapped) ? &mapped : &anonymous);
		footprint->known = footprint->estimated = true;
	}
}

void footprint_on_one_node(struct footprint *footprint, const struct task_status *status, int node)
{
	const uint64_t totals[MEMORY_KINDS] = { status->anonymous_bytes, status->shared_bytes,
						status->file_bytes, status->hugetlb_bytes };

	for (int kind = 0; kind < MEMORY_KINDS; kind++)
		node_bytes_add(&footprint->resident[kind], (unsigned long)node, totals[kind]);
	footprint->known = footprint->estimated = true;
}
