/* What a perf.data says of itself: its events, and the machine that it came from. */
#pragma once

#include "common/perf/record.h"
#include "common/perfdata/bytes.h"
#include "common/sys/physmap.h"
#include "common/util/intmap.h"

#define CATALOG_EVENTS_LIMIT 4096
#define CATALOG_IDS_LIMIT ((size_t)1 << 19)
/* The most that a kernel can be built for. */
#define CATALOG_NODES_LIMIT 1024
#define CATALOG_CPUS_LIMIT 8192

struct file_event {
	struct perf_event_attr attr;
	const char *name; /* NULL if the file does not say. */
	uint64_t samples;

	/* For the reader to fill in. */
	bool examined, wanted;
	struct record_format format;
};

/* A zeroed catalog is empty. Whatever the file does not say stays NULL, 0 or empty. */
struct catalog {
	VEC(struct file_event *) events;
	struct intmap by_id;
	size_t ids;	    /* With those that came twice. */
	const char *excess; /* The limit that the file is past, to follow its name; or NULL. */

	const char *cpuid;
	struct topology topology; /* Without distances, which perf does not record. */
	struct intmap sockets;	  /* Indexes, by CPU. */
	struct physmap physmap;
	struct intmap pmus;	 /* Names, by type. */
	struct intmap build_ids; /* Of struct file_id, by the hash of a path. */
	bool has_clock;
	uint64_t wall_offset; /* From an event's time to the calendar's. */
	struct arena text;
};

/* Returns false past the limits. */
bool catalog_add_event(struct catalog *catalog, struct bytes attr, struct bytes ids);
/* A damaged feature costs only what it would have told. */
void catalog_add_feature(struct catalog *catalog, uint64_t id, struct bytes data);
void catalog_add_build_ids(struct catalog *catalog, struct bytes records);
void catalog_update_event(struct catalog *catalog, struct bytes body);
/* Adds a list such as "0-3,8" to the set. Returns false if it is damaged, or past the limit. */
bool catalog_read_cpus(struct catalog *catalog, struct idset *cpus, const char *list);
/* These two return whether the id is within the limit. */
bool catalog_admit_cpu(struct catalog *catalog, uint64_t id);
bool catalog_admit_node(struct catalog *catalog, uint64_t id);
void catalog_free(struct catalog *catalog);

/* The event that a kernel record came from, or NULL. */
struct file_event *catalog_event_of(const struct catalog *catalog,
				    const struct perf_event_header *record);
/* Gives the topology its sockets and distances, once all features are in. */
void catalog_finish_topology(struct catalog *catalog);
