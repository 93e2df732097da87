/* Choosing a source by trying it, and saying why the others did not open. */
#pragma once

#include "common/perf/pfwrapper.h"

/* What a source's events are opened on. */
enum attachment {
	ATTACH_NOTHING, /* There is no source. */
	ATTACH_THREADS, /* We lack the privilege to watch whole CPUs. */
	ATTACH_CPUS,
};

struct source {
	struct plan plan;
	enum attachment attachment;
};

/*
 * Opens the plan's events on this CPU, or else on this thread. On a hybrid processor they have to
 * open on the other kind of core too. The caller closes `stream`.
 */
int source_try(struct source *source, struct pf_stream *stream, struct error *error);

/*
 * `name` is a source or "auto". Returns -ENO_SOURCE if that is "auto" and nothing works, or if the
 * platform has no source.
 */
int source_choose(struct source *source, const struct platform *platform, const char *name,
		  const struct event_settings *settings, struct error *error);
