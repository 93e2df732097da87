#include "common/perf/ibs.h"

#include "common/perf/datasrc.h"

#include <linux/perf_event.h>

#define BIT(number) (UINT64_C(1) << (number))
#define PHYS_MASK (BIT(52) - 1)

#define CAPS_ZEN4 BIT(11)
#define CAPS_PAGE_SIZE BIT(19)

enum { OP_CTL, OP_RIP, OP_DATA, OP_DATA2, OP_DATA3, OP_LINEAR, OP_PHYSICAL, OP_REGISTERS };
enum { FETCH_CTL, FETCH_LINEAR, FETCH_PHYSICAL, FETCH_REGISTERS };

/* IbsOpData2 */
#define REMOTE_NODE BIT(4)
#define HIT_OWNED BIT(5)

/* IbsOpData3 */
#define IS_LOAD BIT(0)
#define IS_STORE BIT(1)
#define L1_TLB_MISS BIT(2)
#define L2_TLB_MISS BIT(3)
#define L1_MISS BIT(7)
#define UNCACHED BIT(14)
#define LOCKED BIT(15)
#define MISS_UNDER_WAY BIT(16) /* DcMissNoMabAlloc */
#define LINEAR_VALID BIT(17)
#define PHYSICAL_VALID BIT(18)
#define L2_MISS BIT(20)
#define SOFTWARE_PREFETCH BIT(21)

/* IbsFetchCtl */
#define FETCH_COMPLETE BIT(50)
#define FETCH_L1_MISS BIT(51)
#define FETCH_PHYSICAL_VALID BIT(52)
#define FETCH_L2_TLB_MISS BIT(56)
#define FETCH_L2_MISS BIT(58)
#define FETCH_L3_MISS BIT(61)

/* A level in perf's data_src: its flags, its number, and for another node or complex its hops. */
#define LEVEL(flags, number) ((uint64_t)(flags) << PERF_MEM_LVL_SHIFT | (uint64_t)(number) << 33)
#define HIT(flag, number) LEVEL(PERF_MEM_LVL_HIT | (flag), number)
#define NEAR (UINT64_C(1) << 43)
#define FAR (BIT(37) | UINT64_C(2) << 43)
#define NO_LEVEL LEVEL(PERF_MEM_LVL_NA, 0xf)

#define SOURCE_IO 7

/* By DataSrc: what it means, what with RmtNode, and whether the line can have been modified. */
static const struct data_source {
	uint64_t local, remote;
	bool snooped;
} old_sources[8] = {
	[2] = { HIT(PERF_MEM_LVL_L3 | PERF_MEM_LVL_REM_CCE1, 0xb) | NEAR, 0, true },
	[3] = { HIT(PERF_MEM_LVL_LOC_RAM, 0xd), HIT(PERF_MEM_LVL_REM_RAM1, 0xd) | FAR },
	[4] = { HIT(PERF_MEM_LVL_REM_CCE2, 0xb) | FAR },
	[SOURCE_IO] = { HIT(PERF_MEM_LVL_IO, 0xa) },
}, zen4_sources[32] = {
	[1] = { HIT(PERF_MEM_LVL_L3, 3), 0, true },
	[2] = { HIT(PERF_MEM_LVL_REM_CCE1, 0xb) | BIT(37) | NEAR, 0, true },
	[3] = { HIT(PERF_MEM_LVL_LOC_RAM, 0xd), HIT(PERF_MEM_LVL_REM_RAM1, 0xd) | FAR },
	[5] = { HIT(PERF_MEM_LVL_REM_CCE2, 0xb) | FAR, 0, true },
	[6] = { LEVEL(0, 0xe), LEVEL(0, 0xe) | FAR },
	[SOURCE_IO] = { HIT(PERF_MEM_LVL_IO, 0xa) },
	[8] = { LEVEL(0, 9), LEVEL(0, 9) | FAR },
};

struct ibs_reading {
	uint32_t caps;
	uint64_t data2, data3;
	bool stale; /* L2Miss and all of IbsOpData2 are left over from another op. */
	unsigned int source;
};

unsigned int ibs_quirks(const struct cpu_id *cpu)
{
	if (cpu->vendor != VENDOR_AMD || cpu->family != 0x19)
		return 0;
	if (cpu->model <= 0x0f)
		return IBS_STALE_SOURCE | IBS_NO_HIT_STATE | IBS_NO_ICACHE_MISS;
	return cpu->model >= 0x20 && cpu->model <= 0x5f ? IBS_NO_HIT_STATE : 0;
}

static bool unpack(const void *raw, size_t size, uint32_t *caps, uint64_t *registers, size_t count)
{
	if (size < sizeof(*caps) + count * sizeof(*registers))
		return false;
	memcpy(caps, raw, sizeof(*caps));
	memcpy(registers, (const char *)raw + sizeof(*caps), count * sizeof(*registers));
	return true;
}

static const struct data_source *source_of(const struct ibs_reading *reading)
{
	return &(reading->caps & CAPS_ZEN4 ? zen4_sources : old_sources)[reading->source];
}

static uint64_t level_of(const struct ibs_reading *reading)
{
	const struct data_source *source = source_of(reading);

	if (reading->data3 & UNCACHED && reading->source != SOURCE_IO)
		return HIT(PERF_MEM_LVL_UNC, 8);
	if (!(reading->data3 & L1_MISS))
		return HIT(PERF_MEM_LVL_L1, 1);
	if (!(reading->data3 & L2_MISS) && !reading->stale)
		return HIT(PERF_MEM_LVL_L2, 2);
	/* The source is valid only for loads. */
	if (reading->data3 & IS_LOAD && source->local)
		return reading->data2 & REMOTE_NODE && source->remote ? source->remote
								      : source->local;
	return reading->data3 & MISS_UNDER_WAY ? HIT(PERF_MEM_LVL_LFB, 0xc) : NO_LEVEL;
}

static uint64_t snoop_of(unsigned int quirks, const struct ibs_reading *reading, uint64_t level)
{
	const bool near = level == HIT(PERF_MEM_LVL_L1, 1) || level == HIT(PERF_MEM_LVL_L2, 2);

	if (quirks & IBS_NO_HIT_STATE || !(reading->data3 & IS_LOAD) || near ||
	    reading->data2 & HIT_OWNED || !source_of(reading)->snooped)
		return PERF_MEM_S(SNOOP, NA);
	return PERF_MEM_S(SNOOP, HITM);
}

static uint64_t tlb_of(const struct ibs_reading *reading)
{
	const uint64_t needed =
		LINEAR_VALID | (reading->caps & CAPS_PAGE_SIZE ? PHYSICAL_VALID : 0);

	if ((reading->data3 & needed) != needed)
		return PERF_MEM_S(TLB, NA);
	if (!(reading->data3 & L1_TLB_MISS))
		return PERF_MEM_S(TLB, L1) | PERF_MEM_S(TLB, HIT);
	return PERF_MEM_S(TLB, L2) |
	       (reading->data3 & L2_TLB_MISS ? PERF_MEM_S(TLB, MISS) : PERF_MEM_S(TLB, HIT));
}

bool ibs_decode_op(unsigned int quirks, const void *raw, size_t size, struct ibs_op *op)
{
	uint64_t registers[OP_REGISTERS], data3, level;
	struct ibs_reading reading;

	if (!unpack(raw, size, &reading.caps, registers, OP_REGISTERS))
		return false;
	data3 = reading.data3 = registers[OP_DATA3];
	if (!(data3 & (IS_LOAD | IS_STORE))) {
		*op = (struct ibs_op){ .data_src = PERF_MEM_S(OP, NA) | NO_LEVEL |
						   PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) |
						   PERF_MEM_S(TLB, NA) };
		return true;
	}

	reading.stale = quirks & IBS_STALE_SOURCE && data3 & (SOFTWARE_PREFETCH | MISS_UNDER_WAY);
	reading.data2 = reading.stale ? 0 : registers[OP_DATA2];
	reading.source = reading.data2 & 7;
	if (reading.caps & CAPS_ZEN4)
		reading.source |= (reading.data2 >> 6 & 3) << 3;
	level = level_of(&reading);
	*op = (struct ibs_op){
		.data_src = (data3 & IS_LOAD ? PERF_MEM_S(OP, LOAD) : PERF_MEM_S(OP, STORE)) |
			    level | snoop_of(quirks, &reading, level) | tlb_of(&reading) |
			    (data3 & LOCKED ? PERF_MEM_S(LOCK, LOCKED) : PERF_MEM_S(LOCK, NA)),
		.addr = data3 & LINEAR_VALID ? registers[OP_LINEAR] : 0,
		.phys = data3 & PHYSICAL_VALID ? registers[OP_PHYSICAL] & PHYS_MASK : 0,
		.weight = data3 & IS_LOAD && data3 & L1_MISS ? data3 >> 32 & 0xffff : 0,
		.prefetch = data3 & SOFTWARE_PREFETCH,
		.modifies = data3 & IS_LOAD && data3 & IS_STORE,
	};
	return true;
}

void ibs_read_op(unsigned int quirks, const void *raw, size_t size, struct sample *sample)
{
	struct ibs_op op = { 0 };

	ibs_decode_op(quirks, raw, size, &op);
	if (!(sample->data_src & (PERF_MEM_S(OP, LOAD) | PERF_MEM_S(OP, STORE))))
		sample->data_src = op.data_src;
	if (op.prefetch)
		sample->data_src |= PERF_MEM_S(OP, PFETCH);
	sample->addr = sample->addr ? sample->addr : op.addr;
	sample->phys = sample->phys ? sample->phys : op.phys;
	sample->latency = sample->latency ? sample->latency : op.weight;
	datasrc_decode(sample);
	if (op.modifies)
		sample->flags |= SAMPLE_MODIFIES;
	/* The latency of an uncached access is not valid. */
	if (sample->level == LEVEL_UNCACHED)
		sample->latency = 0;
}

/* A fetch that missed is taken as a load of its code. One that hit is no memory sample. */
void ibs_read_fetch(unsigned int quirks, const void *raw, size_t size, struct sample *sample)
{
	const uint64_t misses =
		FETCH_L2_MISS | FETCH_L3_MISS | (quirks & IBS_NO_ICACHE_MISS ? 0 : FETCH_L1_MISS);
	uint64_t registers[FETCH_REGISTERS], control;
	uint32_t caps;

	sample->op = OP_OTHER;
	if (!unpack(raw, size, &caps, registers, FETCH_REGISTERS))
		return;
	control = registers[FETCH_CTL] & (caps & CAPS_ZEN4 ? UINT64_MAX : ~FETCH_L3_MISS);
	if (!(control & FETCH_COMPLETE) || !(control & misses))
		return;

	sample->op = OP_LOAD;
	sample->ip = sample->addr = registers[FETCH_LINEAR];
	sample->phys = control & FETCH_PHYSICAL_VALID ? registers[FETCH_PHYSICAL] & PHYS_MASK : 0;
	sample->latency = control >> 32 & 0xffff;
	if (control & (caps & CAPS_ZEN4 ? FETCH_L3_MISS : FETCH_L2_MISS))
		sample->level = LEVEL_BEYOND;
	else
		sample->level = control & FETCH_L2_MISS ? LEVEL_L3 : LEVEL_L2;
	if (control & FETCH_L2_TLB_MISS)
		sample->flags |= SAMPLE_TLB_MISS;
}
