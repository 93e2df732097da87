/*
 * Runs of page faults, which tell who first touched a page. They have rings and a sampler of
 * their own, so they can start at any time, and a storm of them costs the source no samples.
 */
#pragma once

#include "common/perf/sampler.h"
#include "common/util/file.h"

struct faults_config {
	const struct register_layout *registers;
	const struct idset *cpus, *allowed; /* The latter is where our own thread may run. */
	/* These and all that they start are watched; with NULL, every task is. */
	const struct numbers *threads;
	bool user_only;
	bool copies;  /* See fault_runs_new(). */
	bool thrifty; /* They are switched off for a while, and so lost, during a storm of runs. */
};

struct faults;

/* Returns 0 or a negative errno. */
int faults_open(struct faults **result, const struct faults_config *config);
/* Accepts NULL. */
void faults_close(struct faults *faults);
/* Drains the rings. The runs and losses last until the next call. */
struct eventbuf *faults_collect(struct faults *faults);
