/* What a sampler thread makes of a ring that has lost records. */
#include "common/perf/sampler.h"
#include "common/collect/meter.h"
#include "common/util/clock.h"
#include "test/unit/builder.h"
#include "test/unit/unit.h"

#include <sys/eventfd.h>

/*
 * A ring's contents: s is a sample, and L tells of 90 lost records, which were lost in an earlier
 * interval if it comes first. All but the last fill the ring.
 */
static const struct {
	const char *records;
	double coverage;
} rings[] = {
	{ "sssssssssL", 10.0 / 100 }, { "Lsssssssss", 1 }, { "LssssssssL", 10.0 / 100 },
	{ "sssssssLsL", 10.0 / 190 }, { "sLs", 3.0 / 93 },
};

static void write_records(struct ring *ring, const char *records)
{
	for (uint64_t time = 10; *records; records++, time += 10) {
		union built record;

		if (*records == 's') {
			build_ibs(&record, (struct ibs_sample){ .time = time, .depth = 40 });
		} else {
			build_start(&record, PERF_RECORD_LOST, 0);
			build_words(&record, 1, 90, PAIR(1, 1), time, PAIR(0, 0), 1);
		}
		fake_ring_write(ring, &record);
	}
}

TEST_EACH(a_loss_that_is_told_behind_other_records_lowers_this_interval, rings)
{
	struct pf_stream stream = { .sideband.fd = eventfd(0, 0), .ring = fake_ring_new(4096, 0) };
	const struct idset anywhere = { 0 };
	struct sequence sequence = { 0 };
	struct meter meter = { 0 };
	struct sampler *sampler;

	stream.events[MEASURE_MEMORY] = (struct pf_event){ .id = 1, .attr = *ibs_format.attr };
	write_records(&stream.ring, rings[_i].records);
	ck_assert_int_eq(sampler_new(&sampler, &anywhere, &anywhere, 1), 0);
	sampler_add(sampler, &stream);
	sampler_remove(sampler, &stream);
	sequence_add(&sequence, sampler_collect(sampler, clock_now()));
	sequence_order(&sequence);
	vec_each(event, &sequence.events)
		meter_take(&meter, *event, false);

	assert_near(meter_coverage(&meter, MEASURE_MEMORY, (struct pf_reading){ 0 }, 1000),
		    rings[_i].coverage);
	vec_free(&sequence.events);
	sampler_free(sampler);
	fake_ring_free(&stream.ring);
}
