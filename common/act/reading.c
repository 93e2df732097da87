#include "common/act/reading.h"

#include <math.h>

struct party_reading *reading_add(struct reading *reading, struct party party, double cores)
{
	vec_add(&reading->parties, (struct party_reading){ party, cores });
	for (int gauge = 0; gauge < GAUGES; gauge++)
		vec_last(&reading->parties)->gauges[gauge] = estimate_exact(NAN);
	return vec_last(&reading->parties);
}

const struct party_reading *reading_find(const struct reading *reading, uint64_t key)
{
	return vec_find(each, &reading->parties, each->party.key == key);
}

struct estimate reading_gauge(const struct reading *reading, uint64_t key, enum gauge gauge)
{
	const struct party_reading *found =
		reading_find(reading, gauge >= GAUGE_RECLAIM ? MACHINE_KEY : key);

	return found ? found->gauges[gauge] : estimate_exact(NAN);
}

void reading_free(struct reading *reading)
{
	vec_free(&reading->parties);
	vec_free(&reading->proposals);
}
