#include "common/stats/estimate.h"

#include <math.h>

#define Z ESTIMATE_Z
#define ROUGH_MARGIN 0.17

enum proof estimate_above(struct estimate estimate, double limit)
{
	if (estimate.low > limit)
		return PROOF_YES;
	return estimate.high <= limit ? PROOF_NO : PROOF_CANNOT_TELL;
}

bool estimates_differ(struct estimate a, struct estimate b, double limit)
{
	return estimate_above(estimate_minus(a, b), limit) == PROOF_YES ||
	       estimate_above(estimate_minus(b, a), limit) == PROOF_YES;
}

struct estimate estimate_exact(double value)
{
	return (struct estimate){ value, value, value, isnan(value) ? NAN : 0 };
}

struct estimate estimate_share(double share, double count)
{
	const double spread = Z * Z / count, middle = (share + spread / 2) / (1 + spread);
	const double margin =
		Z * sqrt(share * (1 - share) / count + spread / (4 * count)) / (1 + spread);

	if (!(count > 0) || isnan(margin))
		return estimate_exact(NAN);
	/* Rounding must not put 0 of n above 0. */
	return (struct estimate){ share, fmax(fmin(middle - margin, share), 0),
				  fmin(fmax(middle + margin, share), 1), margin };
}

struct estimate estimate_mean(double mean, double count)
{
	const double error = Z / sqrt(count);

	if (!(count > 0) || isnan(mean))
		return estimate_exact(NAN);
	/* The deviation is that of the true mean, which may be the larger one. */
	return (struct estimate){ mean, mean / (1 + error),
				  error < 1 ? mean / (1 - error) : INFINITY, mean * error };
}

struct estimate estimate_count(double count)
{
	const double middle = count + Z * Z / 2, margin = Z * sqrt(count + Z * Z / 4);

	return (struct estimate){ count, fmin(fmax(middle - margin, 0), count), middle + margin,
				  margin };
}

struct estimate estimate_with_unseen(struct estimate share, double unseen)
{
	const double margin = share.margin + unseen * fmax(share.value, 1 - share.value);

	return (struct estimate){ share.value, share.low * (1 - unseen),
				  share.high * (1 - unseen) + unseen, margin > 1 ? 1 : margin };
}

struct estimate estimate_widen(struct estimate estimate, double doubt)
{
	return (struct estimate){ estimate.value, estimate.low - doubt, estimate.high + doubt,
				  estimate.margin + doubt };
}

struct estimate estimate_scale(struct estimate estimate, double factor)
{
	return (struct estimate){ estimate.value * factor,
				  (factor < 0 ? estimate.high : estimate.low) * factor,
				  (factor < 0 ? estimate.low : estimate.high) * factor,
				  estimate.margin * fabs(factor) };
}

struct estimate estimate_plus(struct estimate a, struct estimate b)
{
	return (struct estimate){ a.value + b.value, a.low + b.low, a.high + b.high,
				  a.margin + b.margin };
}

struct estimate estimate_minus(struct estimate a, struct estimate b)
{
	return (struct estimate){ a.value - b.value, a.low - b.high, a.high - b.low,
				  a.margin + b.margin };
}

bool estimate_is_rough(double count)
{
	return !(estimate_share(0.5, count).margin <= ROUGH_MARGIN);
}

double estimate_samples_for(double share, double margin)
{
	return Z * Z * share * (1 - share) / (margin * margin);
}
