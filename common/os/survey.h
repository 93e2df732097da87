/* For --probe: what each source and event does when it is tried. */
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

struct source_finding {
	const char *name;
	bool usable, per_thread;
	int error; /* An errno. */
	struct error reason;
	struct plan plan;
	struct event_finding {
		enum event_state state;
		int error;
	} events[MEASURE_COUNT];
};

struct survey {
	bool capture;
	char *processor, *kernel;
	long long paranoid; /* LLONG_MIN if unknown. */
	enum balancing balancing;
	struct topology topology;
	VEC(struct source_finding) sources;
	const char *chosen; /* What "auto" would take, or NULL. */
};

int survey_run(struct survey *survey, const struct platform *platform, const char *root,
	       struct error *error);
void survey_free(struct survey *survey);
