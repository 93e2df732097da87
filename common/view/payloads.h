/* What each kind of view adds to its rows. A figure that was not measured is NAN. */
#pragma once

/* The views with a row for each node. */
struct node_row {
	double served; /* The weight of the accesses to its memory. */
};

struct function_row {
	double best_line; /* The weight of the line that it shows. */
};

struct chain_row {
	double share_pct, samples; /* Of the chosen event. */
	double ends_here;	   /* The weight of the chains that go no further. */
};

struct level_row {
	double share_pct, cycles, tlb_miss_pct;
};

struct cache_use_row {
	double occupancy, total_bytes, local_bytes;
};

struct page_row {
	double hotness_pct;
};

struct sharing_row {
	double offset, writes, hitm;
};

struct advice_row {
	double lost_ns; /* By which the rows are ordered, even where it is only a guess. */
	double lost_cores, predicted_pct;
	const char *evidence;
	const struct action *actions;
};
