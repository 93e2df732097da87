/* The encodings are those of the kernel's arch/x86/events/amd/ibs.c and intel/ds.c. */
#include "common/perf/datasrc.h"
#include "test/unit/builder.h"
#include "test/unit/unit.h"

/* clang-format off */
enum { NA = 1, HIT = 2, MISS = 4, L1 = 8, LFB = 0x10, L2 = 0x20, L3 = 0x40, LOC_RAM = 0x80,
       REM_RAM1 = 0x100, REM_RAM2 = 0x200, REM_CCE1 = 0x400, REM_CCE2 = 0x800, IO = 0x1000,
       UNC = 0x2000 };
enum { N_L1 = 1, N_L2, N_L3, N_MHB = 5, N_UNC = 8, N_CXL, N_IO, N_CACHE, N_LFB, N_RAM, N_PMEM, N_NA };

/* A load that hit the L1 TLB, with no snoop and no lock. */
#define LOAD(flags, number, remote, hops) \
	(0x29080002 | (flags) << 5 | (uint64_t)(number) << 33 | (uint64_t)(remote) << 37 | \
	 (uint64_t)(hops) << 43)

_Static_assert(LOAD(LOC_RAM | HIT, N_RAM, 0, 0) == SOURCE_LOCAL_DRAM, "a known word");
_Static_assert(LOAD(REM_RAM1 | HIT, N_RAM, 1, 2) == SOURCE_REMOTE_DRAM, "a known word");
_Static_assert(LOAD(REM_CCE1 | HIT, N_CACHE, 1, 1) == SOURCE_NEAR_CCX, "a known word");

static const struct {
	uint64_t before_6_6, since_6_6;
	enum level level;
	bool remote;
} amd[] = {
	{ LOAD(UNC | HIT, 0, 0, 0), LOAD(UNC | HIT, N_UNC, 0, 0), LEVEL_UNCACHED },
	{ LOAD(L1 | HIT, 0, 0, 0), LOAD(L1 | HIT, N_L1, 0, 0), LEVEL_L1 },
	{ LOAD(L2 | HIT, 0, 0, 0), LOAD(L2 | HIT, N_L2, 0, 0), LEVEL_L2 },
	{ LOAD(L3 | HIT, 0, 0, 0), LOAD(L3 | HIT, N_L3, 0, 0), LEVEL_L3 },
	/* Before Zen 4: any cache in this node. */
	{ LOAD(L3 | REM_CCE1 | HIT, 0, 0, 0), LOAD(L3 | REM_CCE1 | HIT, N_CACHE, 0, 1), LEVEL_L3 },
	{ LOAD(REM_CCE1 | HIT, 0, 0, 0), LOAD(REM_CCE1 | HIT, N_CACHE, 1, 1), LEVEL_PEER_CACHE },
	{ LOAD(REM_CCE2 | HIT, 0, 0, 0), LOAD(REM_CCE2 | HIT, N_CACHE, 1, 2), LEVEL_REMOTE_CACHE },
	{ LOAD(LOC_RAM | HIT, 0, 0, 0), LOAD(LOC_RAM | HIT, N_RAM, 0, 0), LEVEL_DRAM },
	{ LOAD(REM_RAM1 | HIT, 0, 0, 0), LOAD(REM_RAM1 | HIT, N_RAM, 1, 2), LEVEL_DRAM, true },
	{ LOAD(0, N_PMEM, 0, 0), LOAD(0, N_PMEM, 0, 0), LEVEL_PMEM },
	{ LOAD(0, N_PMEM, 1, 2), LOAD(0, N_PMEM, 1, 2), LEVEL_PMEM, true },
	{ LOAD(0, N_CXL, 0, 0), LOAD(0, N_CXL, 0, 0), LEVEL_CXL },
	{ LOAD(0, N_CXL, 1, 2), LOAD(0, N_CXL, 1, 2), LEVEL_CXL, true },
	{ LOAD(IO, N_IO, 0, 0), LOAD(IO | HIT, N_IO, 0, 0), LEVEL_IO },
	{ LOAD(IO, N_IO, 1, 2), LOAD(IO | HIT, N_IO, 0, 0), LEVEL_IO },
	{ LOAD(LFB | HIT, 0, 0, 0), LOAD(LFB | HIT, N_LFB, 0, 0), LEVEL_FILL_BUFFER },
	{ LOAD(NA, 0, 0, 0), LOAD(NA, N_NA, 0, 0), LEVEL_UNKNOWN },
};

static const struct {
	uint64_t word;
	enum level level;
	bool remote;
} intel[] = {
	{ LOAD(LOC_RAM | HIT, N_RAM, 0, 0), LEVEL_DRAM },
	{ LOAD(L3 | MISS, N_L3, 0, 0), LEVEL_UNKNOWN },
	/* Nehalem to Broadwell, and Diamond Rapids. */
	{ LOAD(REM_RAM1 | HIT, N_RAM, 1, 0), LEVEL_DRAM, true },
	{ LOAD(REM_RAM1 | HIT, N_L3, 1, 0), LEVEL_DRAM, true },
	{ LOAD(REM_RAM2 | HIT, 0, 0, 0), LEVEL_DRAM, true },
	{ LOAD(REM_CCE1 | HIT, N_L3, 1, 0), LEVEL_REMOTE_CACHE },
	/* Skylake to Granite Rapids, and Sierra Forest. */
	{ LOAD(HIT, N_RAM, 1, 0), LEVEL_DRAM, true },
	{ LOAD(HIT, N_CACHE, 1, 0), LEVEL_REMOTE_CACHE },
	/* Lion Cove. */
	{ LOAD(HIT, N_MHB, 0, 0), LEVEL_FILL_BUFFER },
};
/* clang-format on */

static struct sample decode(uint64_t word)
{
	struct sample sample = { .data_src = word };

	datasrc_decode(&sample);
	return sample;
}

static void assert_load(uint64_t word, enum level level, bool remote)
{
	const struct sample sample = decode(word);

	ck_assert_int_eq(sample.op, OP_LOAD);
	ck_assert_int_eq(sample.level, level);
	ck_assert_int_eq(sample.flags, remote ? SAMPLE_SAID_REMOTE : 0);
}

TEST_EACH(both_amd_encodings_give_the_same_level, amd)
{
	assert_load(amd[_i].before_6_6, amd[_i].level, amd[_i].remote);
	assert_load(amd[_i].since_6_6, amd[_i].level, amd[_i].remote);
}

TEST_EACH(intel_encodings_give_their_level, intel)
{
	assert_load(intel[_i].word, intel[_i].level, intel[_i].remote);
}

TEST(a_line_that_another_cache_sent_is_not_from_memory)
{
	const uint64_t forwarded = UINT64_C(1) << 38, modified = PERF_MEM_S(SNOOP, HITM);

	/* Sierra Forest's sources 0x0c and 0x0d. */
	assert_load(LOAD(HIT, N_RAM, 1, 0) | forwarded, LEVEL_REMOTE_CACHE, false);
	ck_assert_int_eq(decode(LOAD(HIT, N_RAM, 1, 0) | modified).level, LEVEL_REMOTE_CACHE);
	ck_assert_int_eq(decode(LOAD(HIT, N_RAM, 1, 0) | modified).flags, SAMPLE_HITM);
	/* Its 0x07, and Lion Cove's 0x0f. */
	assert_load(LOAD(L3 | HIT, N_L3, 0, 0) | forwarded, LEVEL_L3, false);
	ck_assert_int_eq(decode(LOAD(L3 | MISS, N_L3, 0, 0) | modified).level, LEVEL_PEER_CACHE);
	/* Up to Broadwell, a snoop that hits a shared line leaves DRAM to send it. */
	assert_load(LOAD(REM_RAM1 | HIT, N_L3, 1, 0) | PERF_MEM_S(SNOOP, HIT), LEVEL_DRAM, true);
}

TEST(stores_and_prefetches_are_not_loads)
{
	ck_assert_int_eq(decode(PERF_MEM_S(OP, STORE) | PERF_MEM_S(LVL, NA)).op, OP_STORE);
	ck_assert_int_eq(decode(PERF_MEM_S(OP, PFETCH) | PERF_MEM_S(OP, LOAD)).op, OP_PREFETCH);
}

TEST(a_page_walk_and_a_modified_line_are_flagged)
{
	const uint64_t load = PERF_MEM_S(OP, LOAD);

	ck_assert_int_eq(decode(load | UINT64_C(0x12) << 26).flags, 0);
	ck_assert_int_eq(decode(load | UINT64_C(0x14) << 26).flags, SAMPLE_TLB_MISS);
	ck_assert_int_eq(decode(load | UINT64_C(0x10) << 19).flags, SAMPLE_HITM);
}

/* The highest bits are reserved. There are far more of these words than the decoder remembers. */
TEST(a_word_keeps_its_meaning_whatever_came_before)
{
	for (uint64_t noise = 0; noise < 2048; noise++) {
		const size_t row = noise % ARRAY_SIZE(intel);

		assert_load(intel[row].word | noise << 52, intel[row].level, intel[row].remote);
		assert_load(intel[0].word, intel[0].level, intel[0].remote);
		ck_assert_int_eq(decode(0).op, OP_OTHER);
	}
}
