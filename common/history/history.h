/*
 * Reads a history, also while it is written. Times are nanoseconds by the calendar. Old intervals
 * are sums of several, so what is stored is a list of *periods*, which never overlap and may have
 * gaps between them. Each call sees the file as it is at that moment.
 */
#pragma once

#include "common/collect/scope.h"
#include "common/model/snapshot.h"

struct history;

/* It includes `from_ns`, and not `until_ns`. */
struct period {
	uint64_t from_ns, until_ns;
};

static inline uint64_t period_length(struct period period)
{
	return period.until_ns - period.from_ns;
}

static inline uint64_t period_middle(struct period period)
{
	return period.from_ns + period_length(period) / 2;
}

enum bearing { BACKWARD, FORWARD };

/* One step of a chart. */
struct history_point {
	/* The highest of its periods, from 0 to 1; NAN if it was not measured. */
	double remote_share, stall_share;
	bool covered; /* Some of it is stored. Otherwise it is a gap. */
	bool finding;
};

/* Whether it is an SQLite database, and so no recording. history_open() says if it is foreign. */
bool history_recognise(const char *path);
/* The path and the scope have to outlive it. It fails if the history holds no interval yet. */
int history_open(struct history **result, const char *path, const struct scope *scope,
		 struct error *error);
/* Accepts NULL. */
void history_close(struct history *history);

/* From the start of the first period to the end of the last. */
int history_extent(struct history *history, struct period *extent, struct error *error);
/*
 * FORWARD finds the period that holds `time_ns`, or else the first after it. BACKWARD finds the
 * last that ends at or before it. So the neighbours of a period are FORWARD from its end and
 * BACKWARD from its start. Returns -ENOENT if there is none.
 */
int history_find(struct history *history, uint64_t time_ns, enum bearing direction,
		 struct period *found, struct error *error);
/*
 * The sum of the periods that lie mostly in `span`, or else of those that overlap it. The caller
 * releases it. Its `past` has the findings and doubts of just that span. Returns -ENOENT if nothing
 * is stored of that time.
 */
int history_read(struct history *history, struct period span, struct snapshot **snapshot,
		 struct error *error);
/* Divides `span` into `count` equal steps. The shares are those of the whole machine. */
int history_chart(struct history *history, struct period span, struct history_point *points,
		  size_t count, struct error *error);
/*
 * When the nearest finding in scope began, strictly after or before `time_ns`. A service's findings
 * begin once for as long as it has any. The time is that of their second interval, if there is one:
 * the first is only partly remote, and often shows another cause. Returns -ENOENT if there is none.
 */
int history_find_finding(struct history *history, uint64_t time_ns, enum bearing direction,
			 uint64_t *began_ns, struct error *error);
/*
 * A time in `span` at which the findings in scope lost the most CPUs together; of equals, the
 * latest. Returns -ENOENT if there are none.
 */
int history_find_worst(struct history *history, struct period span, uint64_t *time_ns,
		       struct error *error);
