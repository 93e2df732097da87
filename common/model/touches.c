#include "common/model/touches.h"

uint32_t touches_add(struct touches *touches, const struct touch *touch)
{
	const uint64_t data = hash_mix(hash_mix(0, touch->address), touch->phys);
	const uint64_t hash = hash_mix(hash_mix(data, touch->code.address), touch->code.area);
	size_t at = intmap_get_index(&touches->by_hash, hash);

	if (at == SIZE_MAX) {
		at = touches->list.count;
		intmap_put_index(&touches->by_hash, hash, at);
		vec_add(&touches->list, *touch);
	}
	return (uint32_t)at + 1;
}

void touches_free(struct touches *touches)
{
	vec_free(&touches->list);
	intmap_clear(&touches->by_hash, NULL);
}
