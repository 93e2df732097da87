/* The numbers of perf's file format that the kernel's headers do not have. */
#pragma once

#include <stdint.h>

#define FILE_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */
#define PIPE_HEADER_BYTES 16

struct section {
	uint64_t offset, size;
};

struct file_header {
	uint64_t magic, size, attr_size;
	struct section attrs, data, event_types;
	uint64_t features[4];
};

enum user_record {
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE = 65, /* perf no longer uses it, and skips it. */
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

enum feature_id {
	FEATURE_BUILD_ID = 2,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUID = 9,
	FEATURE_EVENT_DESC = 12,
	FEATURE_CPU_TOPOLOGY = 13,
	FEATURE_NUMA_TOPOLOGY = 14,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_MEM_TOPOLOGY = 22,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
};

#define UPDATE_NAME 2

/* A RECORD_EVENT_TYPE that starts with this holds one of numatop's notes. */
#define NOTE_MAGIC UINT64_C(0x00706f74616d756e) /* "numatop" */
/* One that starts with this holds a copy of the records that are not compressed, as a zstd frame.
 */
#define SEAL_MAGIC UINT64_C(0x6c616573616d756e) /* "numaseal" */
/* In a file with that seal, the `misc` of a compressed record is its number, and marks the last. */
#define FRAME_NUMBER_MASK 0x7fff
#define FRAME_IS_LAST 0x8000
