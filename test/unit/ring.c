/* From a ring to one ordered run of events. */
#include "common/perf/eventbuf.h"
#include "test/unit/builder.h"
#include "test/unit/unit.h"

#define RING_SIZE 4096

struct catch
{
	struct eventbuf buffer;
	size_t room;
};

static bool take(void *context, const struct perf_event_header *record)
{
	struct catch *caught = context;
	struct event event;

	if (caught->buffer.events.count == caught->room)
		return false;
	ck_assert_int_eq(record_parse(&ibs_format, record, &event), 1);
	eventbuf_add(&caught->buffer, &event);
	return true;
}

/* The scratch space is gone afterwards, so the events must own what they point to. */
static struct eventbuf drain(const struct ring *ring, size_t room)
{
	AUTO_FREE struct ring_scratch *scratch = xcalloc(1, sizeof(*scratch));
	struct catch caught = { .room = room };

	ring_drain(ring, &(struct ring_reader){ take, &caught, scratch });
	return caught.buffer;
}

static void write_load(struct ring *ring, int depth, uint64_t latency)
{
	union built record;

	build_ibs(&record, (struct ibs_sample){ .pid = 7,
						.tid = 7,
						.addr = 0x7000,
						.depth = depth,
						.latency = latency,
						.data_src = SOURCE_REMOTE_DRAM });
	fake_ring_write(ring, &record);
}

TEST(a_record_may_wrap_at_any_word)
{
	for (uint64_t left = 8; left <= 1200; left += 8) {
		struct ring ring = fake_ring_new(RING_SIZE, (UINT64_C(1) << 32) - left);
		struct eventbuf got;
		const struct sample *deep;

		write_load(&ring, 127, 500);
		write_load(&ring, 0, 600);
		got = drain(&ring, SIZE_MAX);
		ck_assert_uint_eq(ring.control->data_tail, ring.control->data_head);
		fake_ring_free(&ring);

		ck_assert_uint_eq(got.events.count, 2);
		deep = &got.events.items[0].sample;
		ck_assert(deep->latency == 500 && deep->data_src == SOURCE_REMOTE_DRAM);
		ck_assert(deep->chain[0] == 0x402000 && deep->chain[126] == 0x402000 + 126);
		ck_assert_uint_eq(got.events.items[1].sample.latency, 600);
		eventbuf_free(&got);
	}
}

TEST(a_declined_record_waits_for_the_next_drain)
{
	struct ring ring = fake_ring_new(RING_SIZE, 0);
	struct eventbuf got;

	for (uint64_t latency = 1; latency <= 3; latency++)
		write_load(&ring, 0, latency);
	got = drain(&ring, 2);
	eventbuf_free(&got);
	got = drain(&ring, 2);
	ck_assert_uint_eq(got.events.count, 1);
	ck_assert_uint_eq(got.events.items[0].sample.latency, 3);
	eventbuf_free(&got);
	fake_ring_free(&ring);
}

static const uint16_t bad_sizes[] = { 0, 4, 92, 104, 65528 };

TEST_EACH(a_ring_recovers_from_an_impossible_size, bad_sizes)
{
	struct ring ring = fake_ring_new(RING_SIZE, 0);
	struct eventbuf got;

	write_load(&ring, 0, 1);
	((struct perf_event_header *)ring.data)->size = bad_sizes[_i];
	ck_assert_uint_eq(drain(&ring, SIZE_MAX).events.count, 0);
	write_load(&ring, 0, 2);
	got = drain(&ring, SIZE_MAX);
	ck_assert_uint_eq(got.events.count, 1);
	ck_assert_uint_eq(got.events.items[0].sample.latency, 2);
	eventbuf_free(&got);
	fake_ring_free(&ring);
}

TEST(a_ring_is_full_when_a_deep_sample_would_not_fit)
{
	struct ring ring = fake_ring_new(65536, UINT64_C(12345) * 8);

	ring.control->data_head += 32768;
	ck_assert(!ring_is_full(&ring));
	ring.control->data_head += 32768 - 1104; /* A sample with 127 frames takes 1112. */
	ck_assert(ring_is_full(&ring));
	fake_ring_free(&ring);
}

TEST(samples_land_between_the_task_events_of_other_rings)
{
	static const struct event first[] = {
		{ 5, EVENT_SAMPLE }, { 25, EVENT_SAMPLE }, { 30, EVENT_EXIT }, { 35, EVENT_SAMPLE }
	};
	static const struct event second[] = { { 10, EVENT_FORK },
					       { 15, EVENT_SAMPLE },
					       { 20, EVENT_EXEC, .name = "new" },
					       { 20, EVENT_MAP, .mapping.name = "/bin/new" } };
	static const uint64_t times[] = { 5, 10, 15, 20, 20, 25, 30, 35 };
	struct eventbuf buffers[2] = { 0 };
	struct sequence sequence = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(first); i++) {
		eventbuf_add(&buffers[0], &first[i]);
		eventbuf_add(&buffers[1], &second[i]);
	}
	sequence_add(&sequence, &buffers[0]);
	sequence_add(&sequence, &buffers[1]);
	sequence_order(&sequence);
	ck_assert_uint_eq(sequence.events.count, ARRAY_SIZE(times));
	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		ck_assert_uint_eq(sequence.events.items[i]->time, times[i]);
	ck_assert_str_eq(sequence.events.items[3]->name, "new");
	ck_assert_str_eq(sequence.events.items[4]->mapping.name, "/bin/new");
	vec_free(&sequence.events);
	eventbuf_free(&buffers[0]);
	eventbuf_free(&buffers[1]);
}
