/* For --probe: what each source, event and feature does when it is tried. */
#pragma once

#include "common/model/topology.h"
#include "common/platform.h"

enum event_state {
	STATE_ABSENT,  /* This machine has no such event. */
	STATE_PLANNED, /* In a capture, where nothing can be opened. */
	STATE_REFUSED,
	STATE_STARVED, /* It opened, and was never given a counter. */
	STATE_RUNS,
};

struct availability {
	const char *name;
	bool available;
	int error; /* The errno of an open that failed. */
	struct error reason;
};

struct source_finding {
	struct availability verdict;
	bool per_thread;
	struct plan plan;
	struct event_finding {
		enum event_state state;
		int error;
	} events[MEASURE_COUNT];
	VEC(struct availability) features;
};

/* Of the default source, on loads whose nodes are known. */
struct self_test {
	bool ran, passed;
	char summary[512];
};

struct capabilities {
	bool capture;
	char *processor, *kernel, *warnings;
	long long paranoid; /* LLONG_MIN if unknown. */
	enum balancing balancing;
	struct topology topology;
	VEC(struct source_finding) sources;
	const char *chosen; /* What "auto" would take, or NULL. */
	struct availability bandwidth;
	struct self_test self_test; /* Left to the caller. */
};

/* Tries the sources with `settings`, and each feature by itself. */
int capabilities_probe(struct capabilities *capabilities, const struct platform *platform,
		       const char *root, const struct event_settings *settings,
		       struct error *error);
void capabilities_free(struct capabilities *capabilities);
