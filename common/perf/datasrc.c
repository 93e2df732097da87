#include "common/perf/datasrc.h"

#include "common/util/intmap.h"

#include <linux/perf_event.h>

/* Numbers that older kernel headers lack. */
enum { NUMBER_L2_MISS_BUFFER = 0x5, NUMBER_UNCACHED = 0x8, NUMBER_CXL = 0x9, NUMBER_IO = 0xa };
enum { HOPS_SAME_NODE = 1 };

struct datasrc_fields {
	unsigned int op, flags, snoop, lock, tlb, number, remote, forwarded, hops;
};

struct meaning {
	uint64_t word;
	enum op op;
	uint8_t level, flags;
};

static struct datasrc_fields split(uint64_t word)
{
	return (struct datasrc_fields){
		.op = word & 0x1f,
		.flags = word >> 5 & 0x3fff,
		.snoop = word >> 19 & 0x1f,
		.lock = word >> 24 & 3,
		.tlb = word >> 26 & 0x7f,
		.number = word >> 33 & 0xf,
		.remote = word >> 37 & 1,
		.forwarded = word >> 38 & 1,
		.hops = word >> 43 & 7,
	};
}

/* AMD sets the remote bit and REM_CCE1 for a neighbouring core complex in the same node. */
static enum level other_cache(const struct datasrc_fields *f)
{
	if (f->flags & PERF_MEM_LVL_REM_CCE2 || (f->remote && f->hops != HOPS_SAME_NODE))
		return LEVEL_REMOTE_CACHE;
	return f->flags & PERF_MEM_LVL_L3 ? LEVEL_L3 : LEVEL_PEER_CACHE;
}

/* Before Linux 6.6 AMD fills only the flags; from Skylake on, remote DRAM is only a number. */
static enum level level_of(const struct datasrc_fields *f)
{
	const bool from_snoop = f->forwarded || f->snoop & PERF_MEM_SNOOP_HITM;

	if (f->flags & (PERF_MEM_LVL_LOC_RAM | PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2))
		return LEVEL_DRAM;
	/* On Sierra Forest the kernel also gives this number to lines that a remote cache sent. */
	if (f->number == PERF_MEM_LVLNUM_RAM)
		return f->remote && from_snoop ? LEVEL_REMOTE_CACHE : LEVEL_DRAM;
	if (f->number == NUMBER_CXL)
		return LEVEL_CXL;
	if (f->number == PERF_MEM_LVLNUM_PMEM)
		return LEVEL_PMEM;
	if (f->flags & PERF_MEM_LVL_IO || f->number == NUMBER_IO)
		return LEVEL_IO;
	if (f->flags & PERF_MEM_LVL_UNC || f->number == NUMBER_UNCACHED)
		return LEVEL_UNCACHED;
	if (f->flags & (PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2) ||
	    f->number == PERF_MEM_LVLNUM_ANY_CACHE || f->remote)
		return other_cache(f);
	/* On Lion Cove a load that misses L3 can find its line in another cluster of cores. */
	if (f->flags & PERF_MEM_LVL_MISS)
		return from_snoop ? LEVEL_PEER_CACHE : LEVEL_UNKNOWN;
	if (f->flags & PERF_MEM_LVL_L1 || f->number == PERF_MEM_LVLNUM_L1)
		return LEVEL_L1;
	if (f->flags & PERF_MEM_LVL_LFB || f->number == PERF_MEM_LVLNUM_LFB ||
	    f->number == NUMBER_L2_MISS_BUFFER)
		return LEVEL_FILL_BUFFER;
	if (f->flags & PERF_MEM_LVL_L2 || f->number == PERF_MEM_LVLNUM_L2)
		return LEVEL_L2;
	if (f->flags & PERF_MEM_LVL_L3 || f->number == PERF_MEM_LVLNUM_L3)
		return LEVEL_L3;
	return LEVEL_UNKNOWN;
}

static enum op op_of(const struct datasrc_fields *f)
{
	if (f->op & PERF_MEM_OP_PFETCH)
		return OP_PREFETCH;
	if (f->op & PERF_MEM_OP_LOAD)
		return OP_LOAD;
	return f->op & PERF_MEM_OP_STORE ? OP_STORE : OP_OTHER;
}

OUT_OF_LOOP static struct meaning meaning_of(uint64_t word)
{
	const struct datasrc_fields f = split(word);
	struct meaning meaning = { word, op_of(&f) };

	if (meaning.op == OP_OTHER)
		return meaning;
	meaning.level = level_of(&f);
	if (level_is_memory(meaning.level) &&
	    (f.remote || f.flags & (PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2)))
		meaning.flags |= SAMPLE_SAID_REMOTE;
	if (f.tlb & PERF_MEM_TLB_MISS)
		meaning.flags |= SAMPLE_TLB_MISS;
	if (f.snoop & PERF_MEM_SNOOP_HITM)
		meaning.flags |= SAMPLE_HITM;
	if (meaning.op == OP_LOAD && (f.op & PERF_MEM_OP_STORE || f.lock & PERF_MEM_LOCK_LOCKED))
		meaning.flags |= SAMPLE_MODIFIES;
	return meaning;
}

/* A machine gives few different words, in an order that no branch predictor can follow. */
void datasrc_decode(struct sample *sample)
{
	/* A zeroed entry is right for the word 0. */
	static _Thread_local struct meaning recent[256];
	const uint64_t word = sample->data_src;
	struct meaning *meaning = &recent[hash_mix(0, word) % ARRAY_SIZE(recent)];

	if (meaning->word != word)
		*meaning = meaning_of(word);
	sample->op = meaning->op;
	sample->level = meaning->level;
	sample->flags |= meaning->flags;
}
