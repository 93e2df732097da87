/*
 * A figure with the bounds that hold it at 95%, and the one way to compare it. Whatever judges a
 * figure does so here, so that too few samples give "cannot tell" and never good news.
 */
#pragma once

#include <stdbool.h>

/* The normal quantile of those bounds. */
#define ESTIMATE_Z 1.96

/* All is NAN if nothing was measured. */
struct estimate {
	double value, low, high;
	double margin; /* For "+/-". Near 0 or 100% the bounds are lopsided, so nothing judges by
			  it. */
};

enum proof { PROOF_CANNOT_TELL, PROOF_NO, PROOF_YES };

/* Whether it is above the limit: yes if the low bound is, and no if the high bound is not. */
enum proof estimate_above(struct estimate estimate, double limit);
/* Whether one is surely above the other by more than the limit. */
bool estimates_differ(struct estimate a, struct estimate b, double limit);

struct estimate estimate_exact(double value);
/* A share from 0 to 1, of so many equal samples, by Wilson's interval. */
struct estimate estimate_share(double share, double count);
/* A mean of so many samples, whose deviation is taken to be as large as the mean. */
struct estimate estimate_mean(double mean, double count);
/* How many events to expect, where `count` were seen. */
struct estimate estimate_count(double count);

/* A share of what was seen, as a share of the whole, of which `unseen` could be on either side. */
struct estimate estimate_with_unseen(struct estimate share, double unseen);
/* Moves both bounds out. */
struct estimate estimate_widen(struct estimate estimate, double doubt);
/* The factor may be negative. */
struct estimate estimate_scale(struct estimate estimate, double factor);
struct estimate estimate_plus(struct estimate a, struct estimate b);
/* What was unseen can be on opposite sides in the two, so their bounds add. */
struct estimate estimate_minus(struct estimate a, struct estimate b);

/* Whether so few samples could leave a share's bounds more than a third apart. */
bool estimate_is_rough(double count);
/* How many samples would give this share that margin. */
double estimate_samples_for(double share, double margin);
