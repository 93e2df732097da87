/*
 * Runs scans on other threads, with rests in proportion to what they cost. A scan that one process
 * holds up is begun again without that process. One thread makes all of these calls.
 */
#pragma once

#include "common/model/inventory.h"
#include "common/model/topology.h"
#include "common/util/file.h"

/* The first two are sets of enum inventory_part. */
struct inventory_request {
	unsigned int parts;	       /* Wanted afresh for each interval. */
	unsigned int background_parts; /* Wanted once, and then only now and again. */
	int focus;		       /* The one process that they are wanted for, or 0. */
	bool skips_idle; /* A small process that has not run may be left out of scope. */
	bool carries;	 /* What cannot have changed may be taken from the last inventory. */
	bool batch;	 /* Nobody is watching, so an interval may wait long for its inventory. */
};

/* A zeroed one has been asked for nothing. */
struct scanner {
	struct inventory_request request;
	struct scan_job *job;		/* Under way, or NULL. */
	VEC(struct scan_job *) held_up; /* Given up, and still waiting for a process. */
	struct inventory *latest;
	uint64_t ended_at;  /* Of the latest. */
	uint64_t cost_ns;   /* Its CPU time. */
	unsigned int count; /* Of scans so far. */
};

void scanner_request(struct scanner *scanner, const struct inventory_request *request);
/* Whether the latest inventory lacks something that the request asks for. */
bool scanner_is_lacking(const struct scanner *scanner);
/* Whether no scan is under way, and the inventory lacks something or may be renewed. */
bool scanner_is_due(const struct scanner *scanner);
/* Copies its arguments, for which see struct scan. */
void scanner_start(struct scanner *scanner, const struct topology *topology,
		   const struct numbers *scope, const struct numbers *gone);
/*
 * The inventory of a scan that has just ended, which stays the scanner's; or NULL. With `wait` it
 * waits as long as the request allows.
 */
struct inventory *scanner_collect(struct scanner *scanner, bool wait);
void scanner_free(struct scanner *scanner);
