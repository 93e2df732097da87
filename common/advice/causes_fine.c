/* Each page has one user, at least for a while, but the users' pages are too mixed to be moved. */
#include "common/advice/causes.h"

#include <math.h>

/* The weight of the accesses to parts that are at least a huge page large, and have no one user. */
static double weigh_unowned(const struct analysis *analysis)
{
	double weight = 0;

	vec_each(part, &analysis->parts.list)
		for (size_t i = 0; part->ownership != PART_OWNED && i < part->count; i++)
			weight += part->uses[i].weight;
	return weight;
}

/* Only the threads of one huge page can show that they share it: its whole part may be mixed. */
static bool shares_huge_pages(const struct analysis *analysis)
{
	double pairs = 0, mixed = 0;

	vec_each(part, &analysis->parts.list) {
		for (size_t first = 0, end = 0; first < part->count; first = end) {
			double all = 0, alike = 0;

			for (; end < part->count &&
			       part->uses[end].address == part->uses[first].address;
			     end++) {
				all += part->uses[end].count;
				alike += pow(part->uses[end].count, 2);
			}
			pairs += all > 1 ? all : 0;
			mixed += all > 1 ? (all * all - alike) / (all - 1) : 0;
		}
	}
	return is_well_above(
		estimate_minus(estimate_share(fmin(mixed / pairs, 1), pairs), analysis->mixing));
}

bool examine_huge_pages(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	const struct constraints *constraints = analysis->constraints;
	uint64_t pooled;

	if (!constraints || !is_well_above(exam->floor.excess_of_pages))
		return false;
	pooled = node_bytes_total(&constraints->huge);
	if (pooled + constraints->transparent_bytes <=
		    node_bytes_total(&constraints->resident) / 2 ||
	    !shares_huge_pages(analysis))
		return false;
	exam->prevention = PREVENT_IN_SOURCE;
	exam->alteration =
		pooled > constraints->transparent_bytes ? ALTER_POOL : ALTER_TRANSPARENT_PAGES;
	return exam_conclude(
		exam, remedy_look(analysis, "areas"),
		(struct symptom){ CAUSE_HUGE_PAGES, pooled > constraints->transparent_bytes
							    ? VARIANT_POOL
							    : VARIANT_USUAL });
}

bool examine_allocator(struct examination *exam)
{
	if (!is_well_above(exam->floor.excess_of_heap) ||
	    is_well_above(exam->floor.excess_of_pages) ||
	    !is_well_above(estimate_minus(estimate_exact(exam->floor.excess_of_heap.value),
					  estimate_exact(exam->floor.excess_of_pages.value))))
		return false;
	exam->prevention = PREVENT_IN_SOURCE;
	exam->alteration = ALTER_ARENAS;
	return exam_conclude(
		exam, remedy_look(exam->analysis, "areas"),
		(struct symptom){ CAUSE_ALLOCATOR,
				  .allocator = exam->analysis->constraints->allocator });
}

bool examine_fine_parts(struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;

	if (!is_well_above(exam->floor.excess_of_pages) || analysis->far_share < MOST_PAGES ||
	    weigh_unowned(analysis) < analysis->total / 2 || !shares_huge_pages(analysis))
		return false;
	exam->prevention = PREVENT_IN_SOURCE;
	return exam_conclude(
		exam, remedy_look(analysis, "areas"),
		(struct symptom){ CAUSE_FIRST_TOUCH, VARIANT_FINE, .served = analysis->far_share });
}
