#include "common/inventory/pss.h"

#include "common/sys/page.h"
#include "common/sys/page_nodes.h"
#include "common/util/file.h"
#include "common/util/intmap.h"

#include <ctype.h>
#include <math.h>

#define BATCH 512
/* For each kind of memory: to divide the kernel's figure among the nodes, and to do without it. */
#define NODE_PROBES 512
#define TOTAL_PROBES 4096
/* Where fewer than one probe in so many finds a page, there is a second try with more. */
#define SPARSENESS 16
/* Less than this on other nodes is not worth probing. Libraries are shared alike on all nodes. */
#define NOTABLE_BYTES (UINT64_C(256) << 10)
#define NOTABLE_FILE_BYTES (UINT64_C(16) << 20)

/* What the probes of one kind of memory stand for, by node. */
struct probed_pages {
	struct node_bytes found;
	struct node_bytes own;	    /* No other process maps these. */
	struct node_bytes portions; /* This process's part of the others. */
	unsigned int hits;
};

struct prober {
	struct measured_process *process;
	int pagemap, kpagecount;
	bool uncounted; /* The mappers of some page could not be counted. */
};

static void probed_pages_free(struct probed_pages *probed)
{
	node_bytes_free(&probed->found);
	node_bytes_free(&probed->own);
	node_bytes_free(&probed->portions);
	probed->hits = 0;
}

/* No mapping holds more than there is, however much it reserves. 0 if it holds none. */
static double most_bytes_in(const struct region *region, enum memory_kind kind, uint64_t total)
{
	const bool may_hold = kind == MEMORY_PRIVATE
				      ? !region->mapping.shared && !region->constant
				      : *region->mapping.name == '/' || region->mapping.shared;

	if (!region->readable || !may_hold ||
	    (kind != MEMORY_PRIVATE && kind != footprint_kind_of_file(region->mapping.name)))
		return 0;
	return (double)MIN(region->mapping.end - region->mapping.start, total);
}

static void add_page(struct probed_pages *probed, struct prober *prober, uint64_t entry, int node,
		     uint64_t bytes)
{
	const uint64_t frame = entry & PAGEMAP_FRAME;
	uint64_t mappers = 1;

	if (!(entry & PAGEMAP_EXCLUSIVE)) {
		mappers = frame ? pagemap_word(prober->kpagecount, frame) : 0;
		prober->uncounted |= !frame || prober->kpagecount < 0;
	}
	probed->hits++;
	node_bytes_add(&probed->found, (unsigned long)node, bytes);
	if (mappers == 1)
		node_bytes_add(&probed->own, (unsigned long)node, bytes);
	else
		node_bytes_add(&probed->portions, (unsigned long)node, bytes / MAX(mappers, 2));
}

/* Each process is probed at other places, so that the errors of relatives do not add up. */
static void probe_mapping(struct probed_pages *probed, struct prober *prober,
			  const struct mapping *mapping, enum memory_kind kind, uint64_t probes)
{
	const struct measured_process *process = prober->process;
	const uint64_t step =
		howmany((mapping->end - mapping->start) / page_bytes(), probes) * page_bytes();

	for (uint64_t at = mapping->start; at < mapping->end;) {
		void *pages[BATCH];
		int nodes[BATCH];
		size_t count = 0;

		for (; count < BATCH && at < mapping->end; at += step) {
			const uint64_t address =
				at + hash_mix(hash_mix(0, at), (uint64_t)process->tid) % step;

			if (address < mapping->end)
				pages[count++] = (void *)address;
		}
		page_nodes_query(process->root, process->tid, process->physmap, count, pages,
				 nodes);
		for (size_t i = 0; i < count; i++) {
			const uint64_t entry =
				nodes[i] == NO_NODE
					? 0
					: pagemap_word(prober->pagemap,
						       (uintptr_t)pages[i] / page_bytes());

			if (entry & PAGEMAP_PRESENT &&
			    !(entry & PAGEMAP_FILE) == (kind == MEMORY_PRIVATE))
				add_page(probed, prober, entry, MAX(nodes[i], 0), step);
		}
	}
}

static void probe_kind(struct probed_pages *probed, struct prober *prober, enum memory_kind kind,
		       uint64_t total, unsigned int probes)
{
	const struct maps *maps = footprint_maps(prober->process);
	double all = 0;

	probed_pages_free(probed);
	vec_each(region, &maps->regions)
		all += most_bytes_in(region, kind, total);
	vec_each(region, &maps->regions) {
		const double bytes = most_bytes_in(region, kind, total);

		if (bytes > 0 && !footprint_is_hugetlb(prober->process, &region->mapping))
			probe_mapping(probed, prober, &region->mapping, kind,
				      (uint64_t)ceil(probes * bytes / all));
	}
}

/* Takes the fraction of each node's bytes that `some` is of `found`, there or else on all nodes. */
static void add_fraction(struct node_bytes *bytes, const struct node_bytes *resident,
			 const struct node_bytes *some, const struct node_bytes *found)
{
	for (int node = 0; (size_t)node < resident->by_id.count; node++) {
		const uint64_t there = node_bytes_of(found, node);
		const double fraction =
			there ? (double)node_bytes_of(some, node) / (double)there
			      : (double)node_bytes_total(some) / (double)node_bytes_total(found);

		node_bytes_add(bytes, (unsigned long)node,
			       (uint64_t)(fraction * (double)node_bytes_of(resident, node)));
	}
}

/* Divides `resident` into zeroed `own` and `portions`. With no page found, all is its own. */
static void split(struct prober *prober, const struct node_bytes *resident, enum memory_kind kind,
		  unsigned int probes, struct node_bytes *own, struct node_bytes *portions)
{
	const uint64_t total = node_bytes_total(resident);
	AUTO(probed_pages_free) struct probed_pages probed = { 0 };

	if (total)
		probe_kind(&probed, prober, kind, total, probes);
	if (probed.hits < MIN(probes, total / page_bytes()) / (SPARSENESS / 2))
		probe_kind(&probed, prober, kind, total, SPARSENESS * probes);
	if (probed.hits) {
		add_fraction(own, resident, &probed.own, &probed.found);
		add_fraction(portions, resident, &probed.portions, &probed.found);
	} else {
		node_bytes_merge(own, resident);
	}
}

static struct prober prober_open(struct measured_process *process)
{
	return (struct prober){ process, pagemap_open(process->root, process->tid),
				file_open("%s/proc/kpagecount", process->root) };
}

static void prober_close(const struct prober *prober)
{
	close(prober->pagemap);
	close(prober->kpagecount);
}

/* Its own pages may be on one node and the shared ones on another. */
static bool nodes_may_differ(const struct node_bytes *resident, enum memory_kind kind, uint64_t pss)
{
	uint64_t most = pss;

	vec_each(bytes, &resident->by_id)
		most = MAX(most, *bytes);
	return node_bytes_total(resident) >=
	       most + (kind == MEMORY_FILE ? NOTABLE_FILE_BYTES : NOTABLE_BYTES);
}

static void place_on_nodes(struct footprint *footprint, struct measured_process *process,
			   enum memory_kind kind, uint64_t total)
{
	const struct node_bytes *resident = &footprint->resident[kind];
	struct node_bytes *pss = &footprint->pss[kind];
	AUTO_FREE struct node_bytes portions = { 0 };

	if (nodes_may_differ(resident, kind, total)) {
		struct prober prober = prober_open(process);

		split(&prober, resident, kind, NODE_PROBES, pss, &portions);
		prober_close(&prober);
		if (prober.uncounted)
			node_bytes_scale_to(&portions, total - MIN(node_bytes_total(pss), total));
		node_bytes_merge(pss, &portions);
		footprint->pss_state = PSS_ESTIMATED;
	} else {
		node_bytes_merge(pss, resident);
	}
	node_bytes_scale_to(pss, total);
}

/* Each mapping in smaps has a line as in maps, and then its fields, which start with a capital. */
static uint64_t read_shared_pss(const struct measured_process *process)
{
	AUTO_FREE char *text = file_read("%s/proc/%d/smaps", process->root, process->tid);
	bool is_shared = false;
	uint64_t bytes = 0;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (!isupper((unsigned char)*line))
			is_shared = segment_name_is_shared(line + strcspn(line, "/["));
		else if (is_shared)
			bytes += file_kilobytes(line, "Pss");
	}
	return bytes;
}

/* The kernel walks the page tables for this as it does for numa_maps. The keys are from 5.3. */
static bool read_from_kernel(struct footprint *footprint, struct measured_process *process)
{
	AUTO_FREE char *text = file_read("%s/proc/%d/smaps_rollup", process->root, process->tid);
	const uint64_t shmem = file_kilobytes(text, "Pss_Shmem");
	uint64_t shared;

	if (!file_field(text, "Pss_Anon"))
		return false;
	shared = node_bytes_total(&footprint->resident[MEMORY_SHARED]);
	/* To the kernel, a file on any tmpfs is shared memory too. */
	if (shared)
		shared = shared < process->status->shared_bytes
				 ? MIN(read_shared_pss(process), shmem)
				 : shmem;
	footprint->pss_state = PSS_EXACT;
	place_on_nodes(footprint, process, MEMORY_PRIVATE, file_kilobytes(text, "Pss_Anon"));
	place_on_nodes(footprint, process, MEMORY_SHARED, shared);
	place_on_nodes(footprint, process, MEMORY_FILE,
		       file_kilobytes(text, "Pss_File") + shmem - shared);
	return true;
}

/* Processes that were forked from one another have their stacks at the same address. */
static void add_forked_part(struct footprint *footprint, uint64_t stack,
			    const struct node_bytes *own)
{
	const struct node_bytes *resident = &footprint->resident[MEMORY_PRIVATE];
	struct shared_part part = { hash_mix(0, stack), MEMORY_PRIVATE };

	if (node_bytes_total(resident) < node_bytes_total(own) + SMALL_PART_BYTES)
		return;
	for (int node = 0; (size_t)node < resident->by_id.count; node++)
		node_bytes_add(&part.bytes, (unsigned long)node,
			       node_bytes_of(resident, node) - node_bytes_of(own, node));
	vec_add(&footprint->parts, part);
}

static void estimate(struct footprint *footprint, struct measured_process *process)
{
	struct node_bytes portions[PSS_KINDS] = { 0 };
	AUTO(prober_close) struct prober prober = prober_open(process);

	for (int kind = 0; kind < PSS_KINDS && prober.pagemap >= 0 && !prober.uncounted; kind++)
		split(&prober, &footprint->resident[kind], kind, TOTAL_PROBES,
		      &footprint->pss[kind], &portions[kind]);
	if (prober.uncounted)
		add_forked_part(footprint, process->stack, &footprint->pss[MEMORY_PRIVATE]);
	else if (prober.pagemap >= 0)
		footprint->pss_state = PSS_ESTIMATED;
	for (int kind = 0; kind < PSS_KINDS; kind++) {
		node_bytes_merge(&footprint->pss[kind], &portions[kind]);
		node_bytes_free(&portions[kind]);
		if (!footprint->pss_state)
			node_bytes_free(&footprint->pss[kind]);
	}
}

void pss_measure(struct footprint *footprint, struct measured_process *process)
{
	if (!footprint_is_small(process->status) || !read_from_kernel(footprint, process))
		estimate(footprint, process);
}
