#include "common/model/node_state.h"

#include <math.h>
#include <string.h>

void node_state_add(struct node_state *state, const struct node_state *later)
{
	const struct node_state earlier = *state;

	*state = *later;
	state->intervals += earlier.intervals;
	state->seconds += earlier.seconds;
	for (int counter = 0; counter < VM_COUNTERS; counter++)
		state->counts[counter] += earlier.counts[counter];
}

static void add_counts(struct vm_counts *sum, const struct vm_counts *more)
{
	sum->spare = sum->seconds > 0 ? fmin(sum->spare, more->spare) : more->spare;
	sum->seconds += more->seconds;
	for (int counter = 0; counter < VM_COUNTERS; counter++)
		sum->counts[counter] += more->counts[counter];
}

static struct vm_counts counts_of(const struct node_state *state)
{
	struct vm_counts counts = { state->seconds, state->spare };

	memcpy(counts.counts, state->counts, sizeof(counts.counts));
	return counts;
}

void vm_window_add(struct vm_window *window, const struct node_state *state)
{
	const struct vm_counts counts = counts_of(state);

	if (!(state->seconds > 0)) {
		*window = (struct vm_window){ 0 };
		return;
	}
	if (window->parts[0].seconds >= (double)VM_WINDOW_SECONDS / (VM_WINDOW_PARTS - 1)) {
		memmove(&window->parts[1], &window->parts[0],
			(VM_WINDOW_PARTS - 1) * sizeof(counts));
		window->parts[0] = (struct vm_counts){ 0 };
	}
	add_counts(&window->parts[0], &counts);
}

struct vm_counts vm_window_sum(const struct vm_window *window, const struct node_state *state)
{
	struct vm_counts sum = { .spare = state->spare }, whole = counts_of(state);

	for (int i = 0; i < VM_WINDOW_PARTS && sum.seconds < VM_WINDOW_SECONDS; i++)
		if (window->parts[i].seconds > 0)
			add_counts(&sum, &window->parts[i]);
	whole.spare = sum.spare;
	return whole.seconds > sum.seconds ? whole : sum;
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
