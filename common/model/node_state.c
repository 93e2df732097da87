#include "common/model/node_state.h"

void node_state_add(struct node_state *state, const struct node_state *later)
{
	const struct node_state earlier = *state;

	*state = *later;
	state->intervals += earlier.intervals;
	for (int counter = 0; counter < VM_COUNTERS; counter++)
		state->counts[counter] += earlier.counts[counter];
}

bool node_state_sum_pools(const struct node_state *state, struct huge_pool *sum)
{
	*sum = (struct huge_pool){ 0 };
	for (size_t i = 0; i < state->pool_count; i++) {
		sum->total += state->pools[i].total;
		sum->free += state->pools[i].free;
	}
	return state->pool_count;
}
