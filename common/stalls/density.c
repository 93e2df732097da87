#include "common/stalls/density.h"

#include "common/util/alloc.h"

#include <math.h>

/* The densities that a range can have, in ticks expected: half octaves from 1/256 to 64. */
#define DENSITIES 29
#define LOWEST_DENSITY (1.0 / 256)
/* Below this too few ranges get a second tick to tell their density. Larger ranges may tell it. */
#define LEAST_TELLING 0.99
/* A range stays cached if it is this much denser than the last one that the cache has room for. */
#define CONTRAST 4
/* The log-likelihood by which several densities have to beat one. */
#define EVIDENCE 3
#define ITERATIONS 120

struct mixture {
	double density[DENSITIES];
	/* Of each count, in a range that has a tick at all. */
	double chance[DENSITY_COUNTS][DENSITIES];
	double share[DENSITIES]; /* Of those ranges. */
	double ranges;
};

static void start(struct mixture *mixture, const struct density_histogram *histogram)
{
	mixture->ranges = 0;
	for (int count = 1; count < DENSITY_COUNTS; count++)
		mixture->ranges += histogram->ranges[count];
	for (int i = 0; i < DENSITIES; i++) {
		const double density = LOWEST_DENSITY * exp2(i / 2.0);
		double chance = 1 / expm1(density);

		mixture->density[i] = density;
		mixture->share[i] = 1.0 / DENSITIES;
		for (int count = 1; count < DENSITY_COUNTS; count++) {
			chance *= density / count;
			mixture->chance[count][i] = chance;
		}
	}
}

/* Of a count, in the ranges with the densities from `first` up. */
static double chance_of(const struct mixture *mixture, int count, int first)
{
	double chance = 0;

	for (int i = first; i < DENSITIES; i++)
		chance += mixture->share[i] * mixture->chance[count][i];
	return chance;
}

/* One step of expectation-maximisation. */
static void improve(struct mixture *mixture, const struct density_histogram *histogram)
{
	double gain[DENSITIES] = { 0 };

	for (int count = 1; count < DENSITY_COUNTS; count++) {
		double scale;

		if (histogram->ranges[count] == 0)
			continue;
		scale = histogram->ranges[count] / mixture->ranges / chance_of(mixture, count, 0);
		for (int i = 0; i < DENSITIES; i++)
			gain[i] += scale * mixture->chance[count][i];
	}
	/* The floor keeps the arithmetic clear of denormal numbers, which are slow. */
	for (int i = 0; i < DENSITIES; i++)
		mixture->share[i] = fmax(mixture->share[i] * gain[i], 1e-30);
}

/* With `single` not negative, of all ranges having that density. */
static double log_likelihood(const struct mixture *mixture,
			     const struct density_histogram *histogram, int single)
{
	double sum = 0;

	for (int count = 1; count < DENSITY_COUNTS; count++)
		if (histogram->ranges[count] > 0)
			sum += histogram->ranges[count] *
			       log(single < 0 ? chance_of(mixture, count, 0)
					      : mixture->chance[count][single]);
	return sum;
}

/* What no mixture can beat. */
static double highest_likelihood(const struct mixture *mixture,
				 const struct density_histogram *histogram)
{
	double sum = 0;

	for (int count = 1; count < DENSITY_COUNTS; count++)
		if (histogram->ranges[count] > 0)
			sum += histogram->ranges[count] *
			       log(histogram->ranges[count] / mixture->ranges);
	return sum;
}

static void fit(struct mixture *mixture, const struct density_histogram *histogram)
{
	double best_likelihood = -INFINITY;
	int best = 0;

	for (int i = 0; i < DENSITIES; i++) {
		const double likelihood = log_likelihood(mixture, histogram, i);

		best = likelihood > best_likelihood ? i : best;
		best_likelihood = fmax(likelihood, best_likelihood);
	}
	if (highest_likelihood(mixture, histogram) >= best_likelihood + EVIDENCE) {
		for (int i = 0; i < DENSITIES; i++)
			mixture->share[i] = i == best ? 1 : 0.01;
		for (int step = 0; step < ITERATIONS; step++)
			improve(mixture, histogram);
		if (log_likelihood(mixture, histogram, -1) >= best_likelihood + EVIDENCE)
			return;
	}
	for (int i = 0; i < DENSITIES; i++)
		mixture->share[i] = i == best;
}

/* Of the last range that the cache has room for, if it takes the densest first. */
static double density_at_edge(const struct mixture *mixture,
			      const struct density_histogram *histogram, double cache_ranges)
{
	double room = cache_ranges - histogram->ranges[DENSITY_COUNTS];

	if (room <= 0)
		return INFINITY;
	for (int i = DENSITIES - 1; i >= 0; i--) {
		/* The ranges that got no tick take room too. */
		room -= mixture->ranges * mixture->share[i] / -expm1(-mixture->density[i]);
		if (room <= 0)
			return mixture->density[i];
	}
	return 0;
}

static struct density_verdict judge(const struct mixture *mixture,
				    const struct density_histogram *histogram, double cache_ranges)
{
	struct density_verdict verdict = { 0 };
	int first = 0;

	verdict.least_ticks =
		CLAMP(CONTRAST * density_at_edge(mixture, histogram, cache_ranges), LEAST_TELLING,
		      fmax(histogram->ticks / cache_ranges, LEAST_TELLING));
	while (first < DENSITIES && mixture->density[first] < verdict.least_ticks)
		first++;
	for (int count = 1; count < DENSITY_COUNTS; count++)
		if (histogram->ranges[count] > 0)
			verdict.hit[count] = (float)(chance_of(mixture, count, first) /
						     chance_of(mixture, count, 0));
	return verdict;
}

void density_judge(const struct density_histogram *histogram,
		   struct density_verdict verdicts[CACHE_SIZES])
{
	struct mixture mixture;

	start(&mixture, histogram);
	if (mixture.ranges > 0)
		fit(&mixture, histogram);
	for (int size = 0; size < CACHE_SIZES; size++)
		verdicts[size] = judge(&mixture, histogram, histogram->cache_ranges[size]);
}
