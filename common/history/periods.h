/* The rows of the table `period`, which is a history's index by time. */
#pragma once

#include "common/advice/advise.h"
#include "common/history/database.h"
#include "common/history/history.h"

#define MS(ns) ((int64_t)((ns) / NS_PER_MS))
/* A serial number has its run above these bits. */
#define SERIAL_BITS 40

/* One interval, the sum of five minutes, or that of an hour. */
enum period_level { PERIOD_FINE, PERIOD_COARSE, PERIOD_COARSEST, PERIOD_LEVELS };

struct period_row {
	struct period span;
	uint64_t run; /* Each start of numatop has the next number. */
	enum period_level level;
	enum verdict verdict;
	enum basis basis;
};

struct period_rows {
	VEC(struct period_row) list; /* The oldest first. */
};

/* Selects what periods_take() reads, on a condition. */
#define PERIODS(condition) \
	"SELECT from_ms, until_ms, run, level, verdict, basis FROM period WHERE " condition
/* Those that overlap the time from ?1 to ?2. */
#define OVERLAPPING                                                                          \
	"from_ms >= coalesce((SELECT max(from_ms) FROM period WHERE from_ms <= ?1), 0) AND " \
	"from_ms < ?2 AND until_ms > ?1 ORDER BY from_ms"

/* Returns false after the last. */
bool periods_take(struct database *database, sqlite3_stmt *statement, struct period_row *row);
/* The caller frees the list. */
struct period_rows periods_take_all(struct database *database, sqlite3_stmt *statement);
/* The first that ends after that time. Returns false if there is none. */
bool periods_find(struct database *database, uint64_t time_ns, struct period_row *row);
/* Whether a period holds that moment. */
bool periods_cover(struct database *database, uint64_t time_ns);
/* The length of the time that both hold. */
uint64_t periods_overlap(struct period a, struct period b);
