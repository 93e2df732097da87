/* The times of --from and --to. */
#pragma once

#include "common/util/clock.h"
#include "common/util/error.h"

#include <time.h>

/* Later than any run, and still within 64 bits as nanoseconds. */
#define LATEST_S 1e10
#define DAY_S (24 * 3600)
#define DAY_NS (NS_PER_S * (uint64_t)DAY_S)

enum moment_kind { MOMENT_NONE, MOMENT_SINCE_START, MOMENT_TIME_OF_DAY, MOMENT_DATE };

struct given_moment {
	enum moment_kind kind;
	const char *text;
	double seconds; /* Since the start; or of the minute. */
	struct tm local;
};

/* "2.5", "03:10", "03:10:30", or such a time after a date as in "2026-12-30 03:10". */
int moment_parse(struct given_moment *moment, const char *flag, const char *text,
		 struct error *error);
/*
 * In seconds after `start_ns`, which is by the calendar; negative if it is earlier. A time of day
 * is the one that is nearest to the start.
 */
double moment_after(const struct given_moment *moment, uint64_t start_ns);
/*
 * By the calendar. Seconds count from `start_ns`, and a time of day is the last that is not after
 * `end_ns`.
 */
uint64_t moment_latest(const struct given_moment *moment, uint64_t start_ns, uint64_t end_ns);
