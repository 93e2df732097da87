/*
 * The IBS registers, from PERF_SAMPLE_RAW. Kernels before 6.1 decode none of them, and no kernel
 * says that a load was a software prefetch. Every platform needs this to replay perf's files.
 */
#pragma once

#include "common/model/event.h"
#include "common/sys/cpu_id.h"

enum ibs_quirk {
	IBS_STALE_SOURCE = 1 << 0, /* Erratum 1293. */
	IBS_NO_HIT_STATE = 1 << 1,
	IBS_NO_ICACHE_MISS = 1 << 2, /* Erratum 1238. */
};

unsigned int ibs_quirks(const struct cpu_id *cpu);

/* An op as Linux 6.6 and later describe it. A non-memory op has no weight and no addresses. */
struct ibs_op {
	uint64_t data_src;
	uint64_t addr, phys; /* 0 if not valid. */
	uint32_t weight;
	bool prefetch;
	bool modifies; /* It both loads and stores, which data_src shows as a load. */
};

/* `raw` follows the 32-bit size, and need not be aligned. Returns false if it is too short. */
bool ibs_decode_op(unsigned int quirks, const void *raw, size_t size, struct ibs_op *op);

/* Each fills what the kernel left blank in a sample, and sets its op, level and flags. */
void ibs_read_op(unsigned int quirks, const void *raw, size_t size, struct sample *sample);
void ibs_read_fetch(unsigned int quirks, const void *raw, size_t size, struct sample *sample);
