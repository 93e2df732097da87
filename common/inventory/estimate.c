/* The footprint of a large process, from a spread of its pages. */
#include "common/inventory/footprint.h"
#include "common/sys/residency.h"

#include <math.h>

/* With so many, a share of one half has a standard error of 0.4 points. */
#define USUAL_PROBES 16384
/* Where the first try is further than this from the kernel's total, the mappings are sparse. */
#define TOLERANCE 0.05
#define SPARSE_PROBES (16 * USUAL_PROBES)
/* Further off than this, too much was missed to say where the memory is. */
#define WORST_TOLERANCE 0.3

/* Each is scaled to its own total. A file on a tmpfs is shared memory to the kernel. */
enum memory_class { CLASS_ANONYMOUS, CLASS_MAPPED, CLASS_HUGETLB, MEMORY_CLASSES };

struct probed_mapping {
	const struct region *region;
	enum memory_kind kind;
	struct node_bytes bytes;
};

struct probed_class {
	VEC(struct probed_mapping) mappings;
	double total; /* The kernel's. */
	double found;
};

static enum memory_kind kind_of(const struct measured_process *process, const struct region *region)
{
	if (footprint_is_hugetlb(process, &region->mapping))
		return MEMORY_HUGE;
	if (!region->mapping.shared && (region->writable || *region->mapping.name != '/'))
		return MEMORY_PRIVATE;
	return footprint_kind_of_file(region->mapping.name);
}

/* No mapping holds more than its class does, however much it reserves. */
static double weight_of(const struct probed_class *class, const struct probed_mapping *probed)
{
	return fmin((double)(probed->region->mapping.end - probed->region->mapping.start),
		    class->total);
}

/* Returns false if the kernel would not say. */
static bool probe(struct probed_class *class, const struct measured_process *process, int probes)
{
	double weights = 0;
	bool known = true;

	class->found = 0;
	vec_each(probed, &class->mappings)
		weights += weight_of(class, probed);
	for (size_t i = 0; known && class->total > 0 && i < class->mappings.count; i++) {
		struct probed_mapping *probed = &class->mappings.items[i];
		const struct mapping *mapping = &probed->region->mapping;
		AUTO(residency_free) struct residency residency;

		residency_read(&residency, process->root, process->tid, mapping->start,
			       mapping->end,
			       (uint64_t)ceil(probes * weight_of(class, probed) / weights),
			       process->physmap);
		known = residency.known;
		node_bytes_free(&probed->bytes);
		node_bytes_merge(&probed->bytes, &residency.bytes);
		class->found += (double)node_bytes_total(&residency.bytes);
	}
	return known;
}

/* An error matters in proportion to the whole process. */
static bool probe_until_close(struct probed_class *class, const struct measured_process *process)
{
	const double whole =
		(double)(process->status->resident_bytes + process->status->hugetlb_bytes);

	if (!probe(class, process, USUAL_PROBES))
		return false;
	if (fabs(class->found - class->total) <= TOLERANCE * whole)
		return true;
	return probe(class, process, SPARSE_PROBES) &&
	       fabs(class->found - class->total) <= WORST_TOLERANCE * whole;
}

static void add_class(struct footprint *footprint, struct measured_process *process,
		      struct probed_class *class)
{
	vec_each(probed, &class->mappings) {
		if (class->found > 0)
			node_bytes_scale(&probed->bytes, class->total / class->found);
		node_bytes_merge(&footprint->resident[probed->kind], &probed->bytes);
		if (process->wants_parts && probed->kind != MEMORY_PRIVATE)
			footprint_add_part(footprint, &probed->region->mapping, probed->kind,
					   &probed->bytes);
	}
}

void footprint_estimate(struct footprint *footprint, struct measured_process *process)
{
	static const enum memory_class class_of[MEMORY_KINDS] = { CLASS_ANONYMOUS, CLASS_MAPPED,
								  CLASS_MAPPED, CLASS_HUGETLB };
	const struct task_status *status = process->status;
	const struct maps *maps = footprint_maps(process);
	struct probed_class classes[MEMORY_CLASSES] = {
		[CLASS_ANONYMOUS].total = (double)status->anonymous_bytes,
		[CLASS_MAPPED].total = (double)(status->file_bytes + status->shared_bytes),
		[CLASS_HUGETLB].total = (double)status->hugetlb_bytes,
	};
	bool known = maps->regions.count;

	vec_each(region, &maps->regions) {
		const enum memory_kind kind = kind_of(process, region);

		/* One that cannot be read only reserves addresses. */
		if (region->readable)
			vec_add(&classes[class_of[kind]].mappings,
				(struct probed_mapping){ region, kind });
	}
	for (int i = 0; known && i < MEMORY_CLASSES; i++)
		known = probe_until_close(&classes[i], process);
	for (int i = 0; i < MEMORY_CLASSES; i++) {
		if (known)
			add_class(footprint, process, &classes[i]);
		vec_each(probed, &classes[i].mappings)
			node_bytes_free(&probed->bytes);
		vec_free(&classes[i].mappings);
	}
	footprint->known = footprint->estimated = known;
}
