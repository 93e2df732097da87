/* Fixture: the PMUs of each vendor as sysfs shows them, in a new tree, and the plans for it. */
#pragma once

#include "common/perf/pfwrapper.h"
#include "test/unit/tree.h"
#include "test/unit/unit.h"

#define AMD "AuthenticAMD"
#define HYGON "HygonGenuine"
#define INTEL "GenuineIntel"

enum { TYPE_CPU = 4, TYPE_ATOM = 8, TYPE_FETCH = 10, TYPE_OP = 11 };

#define USUAL_FIELDS                                                                    \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN)
#define ADDRESS_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR)

/* Formats of IBS beyond cnt_ctl and rand_en. */
enum { HAS_L3MISSONLY = 1, HAS_SWFILT = 2, HAS_LDLAT = 4, HAS_ALL = 7 };

/* Each starts a tree and returns its root. */
const char *machine_bare(const char *vendor, int family, int model);
const char *machine_zen(const char *vendor, int family, int model, unsigned int formats);
/* A core PMU of Intel's. `loads` is its mem-loads event, or NULL. */
void machine_add_core(const char *name, int type, const char *loads, bool aux);

struct plan machine_plan(const char *source, struct event_settings settings);
/* Asserts that planning fails with -code. */
struct error machine_refusal(const char *source, struct event_settings settings, int code);

/* Compares every byte of an event's attr on a CPU: `wanted` and what all events have. */
void assert_attr(const struct plan *plan, enum measure measure, int cpu,
		 struct perf_event_attr wanted);
/* The same for a raw core counter. A config of 0 says that there is to be none. */
void assert_counter(const struct plan *plan, enum measure measure, uint64_t config);
