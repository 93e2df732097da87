/*
 * What a recording of our own holds beyond perf's records: each note is one JSON object.
 * docs/recordings.md describes them. Their keys and numbers are stored data, and never change.
 */
#pragma once

#include "common/model/model.h"

#include <json-c/json.h>
#include <linux/perf_event.h>

#define RECORDING_VERSION 1

enum note_kind {
	NOTE_UNKNOWN, /* From a later version, or damaged. */
	NOTE_START,
	NOTE_NODE,
	NOTE_CACHE,
	NOTE_END,
	NOTE_EVENT,
	NOTE_INTERVAL,
};

struct note {
	enum note_kind kind;
	union {
		struct {
			int version;
			struct origin origin;
			bool sealed; /* The file has checksums: see SEAL_MAGIC. */
			uint64_t page_bytes;
		} start;
		struct {
			struct node node;
			const char *cpus, *distances; /* As sysfs has them. */
		} node;
		struct {
			const char *cpus;
			uint64_t bytes;
		} cache;
		struct event event; /* Any but a sample. */
		struct interval_end interval;
		enum run_end end;
	};
	struct node_state state;       /* What the event points to, if it is an EVENT_NODE_STATE. */
	uint64_t chain[OBJECT_FRAMES]; /* The same for an EVENT_OBJECT that has been parsed. */
};

/* The caller frees it. NULL for an event that the model has no use for. */
char *note_format(const struct note *note);
/* The text of the note that a record holds, or NULL. */
const char *note_text(const struct perf_event_header *record);
/* The note points into the result, which the caller puts. */
json_object *note_parse(struct note *note, const char *text);

/* What resolving added to a sample, as it is kept in the sample's transaction word. */
uint64_t note_pack_sample(const struct sample *sample);
/* Returns false if the word is damaged. */
bool note_unpack_sample(struct sample *sample, uint64_t word);
