/* The one parser of perf records, and the filter for non-memory ops. */
#pragma once

#include "common/platform.h"

/* From Linux 5.11. */
#define SAMPLE_DATA_PAGE_SIZE (1U << 22)

/* What it takes to read the records of one perf event. */
struct record_format {
	const struct perf_event_attr *attr;
	enum measure measure;
	struct raw_reader raw; /* With no reader, raw data is skipped. */
	bool resolved; /* Its samples are from a recording of ours, and are left as they are. */
};

/*
 * `record` is 8-byte aligned and header.size long, and nothing else about it is trusted.
 * Returns 1 with an event that points into the record, 0 for a type that is of no interest, or
 * -EINVAL if its fields do not fit. A sample of a non-memory op keeps only its task and period.
 */
int record_parse(const struct record_format *format, const struct perf_event_header *record,
		 struct event *event);
/* The same for a record that is known to be a sample. */
int record_parse_sample(const struct record_format *format, const struct perf_event_header *record,
			struct event *event);

/* The id of the record's event, where every event has PERF_SAMPLE_IDENTIFIER. */
uint64_t record_identifier(const struct perf_event_header *record);
