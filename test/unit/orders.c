/* Which memory --migrate orders to move, and what first. */
#include "common/migrate/orders.h"

#include "common/util/pagesize.h"
#include "test/unit/scene.h"

#define MIB (UINT64_C(1) << 20)
#define HEAP UINT64_C(0x7f0000000000)

#define loads(count, from, size, ...) \
	scene_spray(count, HEAP, from, size, (struct scene_sample){ __VA_ARGS__ })

static void start(unsigned int abilities)
{
	scene_start(abilities);
	scene_map(HEAP, HEAP + 4096 * MIB, "");
}

static void make_orders(struct orders *orders)
{
	const struct snapshot *snapshot = scene_close();
	struct page_usage usage = { huge_page_bytes() };
	struct parts parts = { 0 };

	page_usage_add(&usage, snapshot);
	partition(&parts, &usage, snapshot);
	vec_each(part, &parts.list)
		orders_add_part(orders, part, &snapshot->topology, false);
	orders_sort(orders);
	vec_free(&parts.list);
	page_usage_free(&usage);
}

TEST(a_sparsely_sampled_hot_tenth_is_ordered_first_and_the_whole_mapping_at_last)
{
	struct orders orders = { 0 };
	uint64_t widest = 0;

	start(WITH_IBS);
	loads(180, 2048, 410, .node = 1);
	loads(20, 0, 4096, .node = 1);
	make_orders(&orders);
	for (size_t i = 0; i < 20; i++) {
		ck_assert_uint_ge(orders.list.items[i].start, HEAP + 2048 * MIB);
		ck_assert_uint_le(orders.list.items[i].end, HEAP + 2560 * MIB);
	}
	vec_each(order, &orders.list)
		widest = MAX(widest, order->end - order->start);
	ck_assert_uint_eq(widest, 4096 * MIB);
	orders_free(&orders);
}

TEST(the_cold_pages_of_a_slow_tier_are_not_ordered_to_move)
{
	struct orders orders = { 0 };

	scene_start_on(WITH_IBS, (struct scene_node[]){ { 0, "0-1" }, { 1, "" }, { 0 } });
	scene_map(HEAP, HEAP + 4096 * MIB, "");
	loads(300, 1024, 256, .node = 1);
	make_orders(&orders);
	ck_assert_uint_gt(orders.list.count, 0);
	vec_each(order, &orders.list)
		ck_assert(order->start >= HEAP + 1024 * MIB && order->end <= HEAP + 1280 * MIB);
	orders_free(&orders);
}

TEST_TIMES(what_two_nodes_use_equally_is_never_ordered_to_move, 20)
{
	struct orders orders = { 0 };

	start(WITH_IBS);
	loads(20 + 100 * _i, 0, 1 + 50 * (uint64_t)_i, .cpu = 0, .node = 1);
	loads(20 + 100 * _i, 0, 1 + 50 * (uint64_t)_i, .cpu = 2, .node = 1);
	make_orders(&orders);
	ck_assert_uint_eq(orders.list.count, 0);
}

TEST(migration_and_the_pages_view_go_for_what_stalls_before_what_is_cached)
{
	struct orders orders = { 0 };

	start(WITH_TIMER);
	for (uint64_t i = 0; i < 1400; i++)
		scene_loads(1, .addr = HEAP + i % 16 * 4096, .node = 1);
	loads(600, 1024, 2048, .node = 1);
	make_orders(&orders);
	ck_assert_uint_ge(orders.list.items->start, HEAP + 1024 * MIB);
	scene_show(view_pages);
	ck_assert_uint_ge(scene_value(0, COL_ADDR).address, HEAP + 1024 * MIB);
	orders_free(&orders);
}
