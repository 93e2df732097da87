#include "common/collect/journal.h"
#include "test/unit/unit.h"

static size_t collected(struct journal_reader *reader, uint64_t drained_at, uint64_t now)
{
	struct sequence events = { 0 };
	size_t count;

	journal_collect(reader, drained_at, now, &events);
	count = events.events.count;
	vec_free(&events.events);
	return count;
}

/* It is aligned to a page. */
static struct journal *new_journal(void)
{
	return memset(xcheck(aligned_alloc(_Alignof(struct journal), sizeof(struct journal))), 0,
		      sizeof(struct journal));
}

TEST(a_report_from_after_the_rings_were_drained_waits_for_its_exec)
{
	struct journal_reader reader = { .journal = new_journal() };
	const uint64_t times[] = { 100, 250, UINT64_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		reader.journal->entries[i].report =
			(struct journal_report){ times[i], 4096, 4096, 7, 0, JOURNAL_BLOCK };
		reader.journal->entries[i].sequence = ++reader.journal->head;
	}
	ck_assert_uint_eq(collected(&reader, 200, 300), 1);
	/* A time in the future is forged, and holds nothing up. */
	ck_assert_uint_eq(collected(&reader, 400, 500), 2);
	eventbuf_free(&reader.events);
	free(reader.journal);
}

TEST(an_excerpt_that_has_been_overwritten_is_a_loss_and_no_call_chain)
{
	struct journal_reader reader = { .journal = new_journal() };
	const struct event *events;

	for (uint64_t i = 0; i < 2; i++) {
		reader.journal->entries[i].report = (struct journal_report){
			100, 4096, 4096, 7, 0, JOURNAL_BLOCK, .word_count = 2, .first_word = 2 * i
		};
		reader.journal->entries[i].sequence = ++reader.journal->head;
	}
	reader.journal->word_head = JOURNAL_WORDS + 1;
	ck_assert_uint_eq(collected(&reader, 200, 300), 3);
	events = reader.events.events.items;
	ck_assert_uint_eq(events[0].object.depth, 0);
	ck_assert_uint_eq(events[1].object.depth, 1 + 2);
	ck_assert_int_eq(events[2].object.event, OBJECT_LOSS);
	eventbuf_free(&reader.events);
	free(reader.journal);
}
