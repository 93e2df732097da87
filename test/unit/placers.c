/* From runs of page faults to the toucher of an address, or the reason that it has none. */
#include "common/model/heap.h"
#include "test/unit/unit.h"

#define PAGE UINT64_C(4096)
#define MIB (UINT64_C(1) << 20)
#define BASE UINT64_C(0x7f0000000000)

static const struct mapping private = { BASE, BASE + 1024 * MIB, .name = "" };
static struct heaps heaps;
static struct heap heap, other;
static uint64_t now;

static void start(unsigned int flags)
{
	heap_clear(&heap);
	heap_clear(&other);
	heaps = (struct heaps){ .page_bytes = PAGE };
	heaps_apply(&heaps, &(struct object_change){ OBJECT_WATCHING, WATCH_EVERY_FAULT | flags },
		    0);
	heap_init(&heap, &heaps);
	heap_init(&other, &heaps);
	heap.seen_whole = other.seen_whole = true;
}

static void change_in(struct heap *in, const struct mapping *mapping, enum object_event event,
		      int tid, struct bounds range)
{
	heap_apply(in, &heaps, &(struct object_change){ event }, mapping,
		   (struct extent){ mapping->start + range.start, mapping->start + range.end, ++now,
				    .tid = tid, .pid = tid / 100 * 100 },
		   1);
}

static void change(enum object_event event, int tid, uint64_t from, uint64_t until)
{
	change_in(&heap, &private, event, tid, (struct bounds){ from, until });
}

/* Its thread, or else the reason as a negative number. */
static int toucher_in(const struct mapping *mapping, uint64_t offset)
{
	const struct provenance found =
		heap_explain(&heap, mapping, &(struct sample){ .addr = mapping->start + offset });

	return found.touch ? found.touch->tid : -(int)found.gap;
}

#define assert_toucher(offset, expected) ck_assert_int_eq(toucher_in(&private, offset), expected)

TEST(a_page_keeps_its_toucher_until_it_is_given_back)
{
	start(0);
	change(OBJECT_BLOCK, 100, 0, 8 * MIB);
	change(OBJECT_RUN, 100, 0, 8 * MIB);
	change(OBJECT_FREE, 100, 0, 0);
	change(OBJECT_BLOCK, 101, 0, 8 * MIB);
	change(OBJECT_RUN, 101, PAGE, 2 * PAGE);
	change(OBJECT_DISCARD, 100, 4 * MIB, 8 * MIB);
	change(OBJECT_POPULATE, 102, 0, 6 * MIB);
	assert_toucher(PAGE - 1, 100);
	assert_toucher(PAGE, 101);
	assert_toucher(2 * PAGE, 100);
	assert_toucher(4 * MIB, 102);
	assert_toucher(6 * MIB, -TOUCH_NO_FAULT);
}

TEST(a_page_with_no_fault_has_the_true_reason)
{
	start(WATCH_USER_ONLY);
	change(OBJECT_RUN, 100, 0, PAGE);
	assert_toucher(PAGE, -TOUCH_PRIVILEGE);
	ck_assert_int_eq(toucher_in(&(struct mapping){ BASE, BASE + MIB, .name = "/data" }, 0),
			 -TOUCH_FILE);
	heap.seen_whole = false;
	assert_toucher(PAGE, -TOUCH_BEFORE);
}

TEST(after_a_loss_only_the_pages_that_cannot_have_changed_keep_their_toucher)
{
	start(0);
	change(OBJECT_BLOCK, 100, 0, MIB);
	change(OBJECT_RUN, 100, 0, MIB / 2);
	change(OBJECT_RUN, 100, 2 * MIB, 4 * MIB);
	change(OBJECT_BLOCK, 100, 2 * MIB, 3 * MIB);
	heaps_apply(&heaps, &(struct object_change){ OBJECT_FAULT_LOSS }, ++now);
	change(OBJECT_RUN, 100, 4 * MIB, 5 * MIB);
	assert_toucher(0, 100);
	assert_toucher(MIB / 2, -TOUCH_LOST);
	assert_toucher(2 * MIB, -TOUCH_LOST);
	assert_toucher(3 * MIB, -TOUCH_LOST);
	assert_toucher(4 * MIB, 100);
}

TEST(a_childs_write_places_its_copy_and_the_parents_next_write_places_nothing)
{
	start(0);
	change(OBJECT_RUN, 100, 0, MIB);
	heap.forked_at = ++now;
	change(OBJECT_COPY, 101, 0, PAGE);
	change(OBJECT_COPY, 200, PAGE, 2 * PAGE);
	assert_toucher(0, 100);
	assert_toucher(PAGE, 200);
}

TEST(a_shared_page_is_the_earliest_touchers_in_whatever_order_the_processes_come)
{
	const struct mapping ours = { BASE, BASE + MIB, MIB, 7, "/memfd:x", .shared = true },
			     theirs = { 2 * MIB, 4 * MIB, 0, 7, "/memfd:x", .shared = true };

	start(0);
	now = 1000;
	change_in(&heap, &ours, OBJECT_RUN, 100, (struct bounds){ 0, MIB });
	now = 0;
	change_in(&other, &theirs, OBJECT_RUN, 200, (struct bounds){ 0, MIB + MIB / 2 });
	ck_assert_int_eq(toucher_in(&ours, MIB / 2 - 1), 200);
	ck_assert_int_eq(toucher_in(&ours, MIB / 2), 100);
}

TEST(one_threads_pages_take_one_run_in_whatever_order_it_touches_them)
{
	size_t count = 0;

	start(0);
	for (uint64_t i = 0; i < 65536; i++)
		change(OBJECT_RUN, 100, i * 40503 % 65536 * PAGE, (i * 40503 % 65536 + 1) * PAGE);
	extents_each(run, &heap.runs)
		count++;
	ck_assert_uint_eq(count, 1);
	assert_toucher(65535 * PAGE, 100);
}
