#include "common/inventory/segments.h"

#include "common/inventory/footprint.h"
#include "common/sys/page_nodes.h"
#include "common/util/intmap.h"

#define BATCH 512
/* Places in one segment, and questions about them to all of its mappers together. */
#define FEWEST_PLACES 1024
#define MOST_PLACES 32768
#define MOST_QUESTIONS (1 << 19)

struct mapper {
	int pid;
	const struct shared_part *part;
};

struct mappers {
	VEC(struct mapper) list;
};

/* The same places in each mapper's mapping, so that a page is found once. */
struct segment_probe {
	uint64_t step;
	size_t count;
	int *nodes; /* Negative until a mapper has the page. */
};

/* Returns false if the kernel would not say. */
static bool ask_mapper(const struct scan *scan, struct segment_probe *probe,
		       const struct mapper *mapper)
{
	for (size_t next = 0; next < probe->count;) {
		size_t places[BATCH], count = 0;
		void *pages[BATCH];
		int nodes[BATCH];

		for (; next < probe->count && count < BATCH; next++) {
			if (probe->nodes[next] >= 0)
				continue;
			/* At uneven places, because even ones can fall in step with an interleave.
			 */
			pages[count] = (void *)(mapper->part->start + next * probe->step +
						hash_mix(hash_mix(0, next), 0) % probe->step);
			places[count++] = next;
		}
		if (count &&
		    page_nodes_query(scan->root, mapper->pid, &scan->physmap, count, pages, nodes))
			return false;
		for (size_t i = 0; i < count; i++)
			probe->nodes[places[i]] = nodes[i];
	}
	return true;
}

static void probe_segment(struct scan *scan, struct segment *segment, const struct mappers *mappers,
			  uint64_t size)
{
	const size_t most = CLAMP(MOST_QUESTIONS / mappers->list.count, FEWEST_PLACES, MOST_PLACES);
	const uint64_t step = howmany(size / page_bytes(), most) * page_bytes();
	AUTO_FREE int *nodes = xcalloc(size / step, sizeof(int));
	struct segment_probe probe = { step, size / step, nodes };
	AUTO_FREE struct node_bytes found = { 0 };

	for (size_t i = 0; i < probe.count; i++)
		probe.nodes[i] = NO_NODE;
	segment->estimated = step > page_bytes();
	vec_each(mapper, &mappers->list)
		if (!scan_may_read(scan, mapper->pid) || !ask_mapper(scan, &probe, mapper))
			segment->estimated = true;
	for (size_t i = 0; i < probe.count; i++)
		if (probe.nodes[i] >= 0)
			node_bytes_add(&found, (unsigned long)probe.nodes[i], step);
	node_bytes_raise(&segment->bytes, &found);
}

/* The mappers of a small one are taken to use the same pages. */
static void add_segment(struct scan *scan, const struct mappers *mappers)
{
	const struct shared_part *first = mappers->list.items[0].part;
	const uint64_t size = first->end - first->start;
	struct segment segment = { first->segment, (unsigned int)mappers->list.count };
	uint64_t sum = 0, largest;

	vec_each(mapper, &mappers->list) {
		node_bytes_raise(&segment.bytes, &mapper->part->bytes);
		sum += node_bytes_total(&mapper->part->bytes);
	}
	largest = node_bytes_total(&segment.bytes);
	segment.estimated = largest != size && largest != sum;
	if (segment.estimated && size >= SMALL_PART_BYTES && sum >= SMALL_PART_BYTES)
		probe_segment(scan, &segment, mappers, size);
	vec_add(&scan->inventory->segments, segment);
}

static void drop_unshared_parts(struct footprint *footprint, const struct intmap *by_segment)
{
	size_t kept = 0;

	vec_each(part, &footprint->parts) {
		const struct mappers *mappers = intmap_get(by_segment, part->segment);

		if (mappers && mappers->list.count > 1)
			footprint->parts.items[kept++] = *part;
		else
			node_bytes_free(&part->bytes);
	}
	footprint->parts.count = kept;
}

static void mappers_free(void *object)
{
	struct mappers *mappers = object;

	vec_free(&mappers->list);
	free(mappers);
}

/* The private memory that it shares, if its Pss is unknown: see pss.h. May be NULL. */
static struct shared_part *forked_part(const struct inventory_process *process)
{
	struct shared_part *last =
		process->footprint.parts.count ? vec_last(&process->footprint.parts) : NULL;

	return last && last->kind == MEMORY_PRIVATE ? last : NULL;
}

/* Its parent, if that shares at least half as much and so is where the pages came from. */
static const struct inventory_process *find_donor(const struct inventory *inventory,
						  const struct inventory_process *process)
{
	const struct inventory_process *parent = inventory_find_process(inventory, process->parent);
	const struct shared_part *own = forked_part(process),
				 *older = parent ? forked_part(parent) : NULL;

	return own && older && own->segment == older->segment &&
			       2 * node_bytes_total(&older->bytes) >= node_bytes_total(&own->bytes)
		       ? parent
		       : NULL;
}

/*
 * A guess: a process and the descendants that have its pages are one family, apart from its
 * siblings. The relatives that are left over have the pages of a parent that has let go of them.
 */
static void separate_families(struct inventory *inventory)
{
	const size_t count = inventory->processes.count;
	AUTO_FREE int *founders = xcalloc(count, sizeof(*founders));

	for (size_t i = 0; i < count; i++) {
		const struct inventory_process *founder = &inventory->processes.items[i], *donor;

		/* Reused pids could make a ring of parents. */
		for (size_t steps = 0; steps < count && (donor = find_donor(inventory, founder));
		     steps++)
			founder = donor;
		if (founder != &inventory->processes.items[i])
			founders[i] = founders[founder - inventory->processes.items] = founder->pid;
	}
	for (size_t i = 0; i < count; i++)
		if (founders[i])
			forked_part(&inventory->processes.items[i])->segment +=
				(uint64_t)founders[i];
}

void segments_find(struct scan *scan)
{
	struct intmap by_segment = { 0 };
	struct mappers *mappers;

	separate_families(scan->inventory);
	vec_each(process, &scan->inventory->processes) {
		vec_each(part, &process->footprint.parts) {
			mappers = intmap_obtain(&by_segment, part->segment, sizeof(*mappers), NULL);
			vec_add(&mappers->list, (struct mapper){ process->pid, part });
		}
	}
	intmap_each(mappers, &by_segment)
		if (mappers->list.count > 1)
			add_segment(scan, mappers);
	vec_each(process, &scan->inventory->processes)
		drop_unshared_parts(&process->footprint, &by_segment);
	intmap_clear(&by_segment, mappers_free);
}
