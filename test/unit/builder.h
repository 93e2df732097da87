/* Fixture: perf records as the kernel writes them, and a ring to hold them. */
#pragma once

#include "common/perf/record.h"
#include "common/perf/ring.h"
#include "common/util/alloc.h"

/* Two 32-bit fields in one word. */
#define PAIR(first, second) ((uint64_t)(uint32_t)(first) | (uint64_t)(uint32_t)(second) << 32)

/* The data_src of an IBS load, as Linux 6.6 and later give it. */
#define SOURCE_LOCAL_DRAM UINT64_C(0x1a29081042)
#define SOURCE_REMOTE_DRAM UINT64_C(0x103a29082042)
#define SOURCE_NEAR_CCX UINT64_C(0x83629088042)
#define SOURCE_NO_MEMORY UINT64_C(0x1e05080021)

/* The header's size is kept up to date. */
union built {
	struct perf_event_header header;
	uint64_t words[256];
};

void build_start(union built *record, uint32_t type, uint16_t misc);
void build_word(union built *record, uint64_t word);
void build_array(union built *record, const uint64_t *words, size_t count);
#define build_words(record, ...)                               \
	build_array(record, (const uint64_t[]){ __VA_ARGS__ }, \
		    sizeof((const uint64_t[]){ __VA_ARGS__ }) / 8)
/* With its NUL, padded to whole words. */
void build_text(union built *record, const char *text);

/* One sample in the layout of the ibs source, and the attr that describes it. */
struct ibs_sample {
	int pid, tid, cpu, depth;
	uint64_t time, addr, period, latency, data_src, phys;
	bool kernel;
};
extern const struct record_format ibs_format;
void build_ibs(union built *record, struct ibs_sample sample);

/* An empty ring whose head and tail are at `position`. */
struct ring fake_ring_new(size_t size, uint64_t position);
void fake_ring_write(struct ring *ring, const union built *record);
void fake_ring_free(struct ring *ring);
