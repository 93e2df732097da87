#include "common/util/idset.h"
#include "common/util/intmap.h"
#include "test/unit/unit.h"

#include <errno.h>

static const struct {
	const char *text, *list;
	int count;
} lists[] = {
	{ "\n", "", 0 },
	{ "8,0-3,2\n", "0-3,8", 5 },
	{ "63,64,127-128", "63-64,127-128", 4 },
	{ "0-8191", "0-8191", 8192 },
};

TEST_EACH(a_list_of_ids_is_written_as_the_kernel_would, lists)
{
	AUTO_FREE char *text = NULL;
	struct idset set = { 0 };

	ck_assert_int_eq(idset_parse_list(&set, lists[_i].text), 0);
	ck_assert_int_eq(idset_count(&set), lists[_i].count);
	text = idset_format(&set);
	ck_assert_str_eq(text, lists[_i].list);
	idset_free(&set);
}

static const char *const bad_lists[] = {
	"3-1", "-1", "1-", "1-2-3", "0x1", "(null)", "4294967296"
};

TEST_EACH(a_malformed_list_is_refused, bad_lists)
{
	struct idset set = { 0 };

	ck_assert_int_eq(idset_parse_list(&set, bad_lists[_i]), -EINVAL);
	idset_free(&set);
}

TEST(a_mask_with_leading_zeros_equals_its_list)
{
	struct idset mask = { 0 }, list = { 0 };

	ck_assert_int_eq(idset_parse_mask(&mask, "00000000,00000000,000000a0,00000001\n"), 0);
	ck_assert_int_eq(idset_parse_list(&list, "0,37,39"), 0);
	ck_assert(idset_equal(&mask, &list));
	ck_assert_int_eq(idset_parse_mask(&mask, "0g"), -EINVAL);
	idset_free(&mask);
	idset_free(&list);
}

TEST(a_map_agrees_with_an_array_through_many_removals)
{
	enum { KEYS = 250 };
	void *truth[KEYS] = { 0 };
	struct intmap map = { 0 };
	size_t wrong = 0, present = 0, visited = 0;
	unsigned int seed = 1;
	void *value;

	for (int step = 0; step < 100000; step++) {
		const uint64_t key = (uint64_t)rand_r(&seed) % KEYS;

		if (rand_r(&seed) % 2) {
			truth[key] = &truth[step % KEYS];
			intmap_put(&map, key << 32, truth[key]);
		} else {
			wrong += intmap_remove(&map, key << 32) != truth[key];
			truth[key] = NULL;
		}
	}
	for (uint64_t key = 0; key < KEYS; key++) {
		wrong += intmap_get(&map, key << 32) != truth[key];
		present += !!truth[key];
	}
	intmap_each(value, &map)
		visited++;
	ck_assert_uint_eq(wrong, 0);
	ck_assert(map.count == present && visited == present);
	intmap_clear(&map, NULL);
}
