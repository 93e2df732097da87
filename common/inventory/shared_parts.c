#include "common/inventory/shared_parts.h"

#include "common/sys/page.h"
#include "common/util/intmap.h"
#include "common/util/pagesize.h"

#include <unistd.h>

#define PROBED_RUNS 64
#define PAGES_IN_A_RUN 16

static struct shared_part *add(struct footprint *footprint, struct shared_part part,
			       const struct node_bytes *bytes)
{
	node_bytes_merge(&part.bytes, bytes);
	vec_add(&footprint->parts, part);
	return vec_last(&footprint->parts);
}

void shared_parts_add_mapping(struct footprint *footprint, const struct mapping *mapping,
			      enum memory_kind kind, const struct node_bytes *bytes)
{
	add(footprint,
	    (struct shared_part){ segment_key(mapping), kind, .start = mapping->start,
				  mapping->end },
	    bytes);
}

void shared_parts_add_small(struct footprint *footprint, uint64_t key,
			    const struct node_bytes *bytes)
{
	add(footprint, (struct shared_part){ key, MEMORY_FILE }, bytes);
}

/* Of a mapping's resident pages, the share that another process maps too. */
static double find_shared_fraction(int tid, const struct mapping *mapping)
{
	const uint64_t pages = (mapping->end - mapping->start) / page_bytes();
	const int pagemap = pagemap_open("", tid);
	double present = 0, shared = 0;

	for (uint64_t run = 0;
	     pagemap >= 0 && pages >= PROBED_RUNS * PAGES_IN_A_RUN / 2 && run < PROBED_RUNS;
	     run++) {
		const uint64_t first = mapping->start / page_bytes() +
				       (pages - PAGES_IN_A_RUN) * run / (PROBED_RUNS - 1);
		uint64_t entries[PAGES_IN_A_RUN];

		if (pread(pagemap, entries, sizeof(entries), (off_t)(first * sizeof(*entries))) !=
		    sizeof(entries))
			break;
		for (size_t i = 0; i < PAGES_IN_A_RUN; i++) {
			present += (entries[i] & PAGEMAP_PRESENT) != 0;
			shared += entries[i] & PAGEMAP_PRESENT && !(entries[i] & PAGEMAP_EXCLUSIVE);
		}
	}
	if (pagemap >= 0)
		close(pagemap);
	return present > 0 ? shared / present : 0;
}

void shared_parts_add_forked(struct footprint *footprint, struct measured_process *process,
			     uint64_t start, const struct node_bytes *bytes)
{
	const struct shared_part part = { hash_mix(hash_mix(0, process->stack), start),
					  MEMORY_PRIVATE };
	double share = 1;

	if (node_bytes_total(bytes) >= SMALL_PART_BYTES) {
		const struct region *region = maps_find(footprint_maps(process), start);

		share = region ? find_shared_fraction(process->tid, &region->mapping) : 0;
	}
	if (share > 0)
		node_bytes_scale(&add(footprint, part, bytes)->bytes, share);
}
