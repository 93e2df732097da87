/* From the records of a perf.data to the model's events, in order. */
#pragma once

#include "common/perfdata/container.h"
#include "common/perfdata/note.h"
#include "common/perfdata/reorder.h"

struct translator {
	bool sums_only;
	void (*take_note)(void *archive, json_object *note); /* As in struct replay_config. */
	void *archive;
	struct container container;
	struct origin origin;
	bool ours;	 /* It has our notes: its events are in order and resolved already. */
	int version;	 /* Of those. */
	bool lacks_seal; /* They say that it has one, so its first record is damaged. */
	enum run_end end;
	bool has_memory_event;
	uint64_t unreadable; /* Records whose fields did not fit. */

	struct reorder queue;
	struct sequence *batch; /* The last that it released, or NULL. */
	size_t next;		/* In that. */
	struct intmap threads;	/* By pid: see count_threads(). */
	bool ended, settled;
	int sole_node, default_cpu;
	VEC(char *) distances; /* Of our own nodes, until all are known. */
	struct note note;
	json_object *json;				 /* What the note points into. */
	struct inventory *inventory, *partial_inventory; /* The last whole one, and the next. */
};

/*
 * The next event; or NULL, with `mark` set at the end of one of our own intervals and NULL at the
 * end of the file. Either is valid until the next call.
 */
struct event *translator_next(struct translator *translator, const struct interval_end **mark);
/*
 * Instead of that, for a file of perf's: all events that are ready, which last as reorder.h says;
 * or NULL at the end of the file.
 */
struct sequence *translator_next_batch(struct translator *translator);
/* Call it only after either has returned. */
const struct topology *translator_topology(struct translator *translator);
void translator_free(struct translator *translator);
