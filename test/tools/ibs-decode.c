/* tool-ibs-decode CAPS DATA2 DATA3 LINEAR PHYSICAL: says what numatop makes of an IBS op. */
#include "common/perf/ibs.h"
#include "common/util/alloc.h"

#include <err.h>
#include <inttypes.h>

int main(int argc, char **argv)
{
	static const char *const ops[] = { "other", "unresolved", "load", "store", "prefetch" };
	static const char *const levels[LEVEL_COUNT] = { [LEVEL_UNKNOWN] = "unknown",
							 [LEVEL_L1] = "L1",
							 [LEVEL_PEER_CACHE] = "peer-cache",
							 [LEVEL_DRAM] = "DRAM" };
	uint64_t words[8] = { 0 };
	struct sample sample = { 0 };

	if (argc != 6)
		errx(1, "usage: tool-ibs-decode CAPS DATA2 DATA3 LINEAR PHYSICAL");
	words[0] = (uint64_t)strtoull(argv[1], NULL, 16) << 32;
	for (int i = 2; i < argc; i++)
		words[i + 2] = strtoull(argv[i], NULL, 16);
	ibs_read_op(0, (const char *)words + 4, sizeof(words) - 4, &sample);
	printf("%s %s remote=%d modified=%d walk=%d cycles=%" PRIu32 " 0x%016" PRIx64
	       " 0x%016" PRIx64 "\n",
	       ops[sample.op], levels[sample.level] ? levels[sample.level] : "other",
	       !!(sample.flags & SAMPLE_SAID_REMOTE), !!(sample.flags & SAMPLE_HITM),
	       !!(sample.flags & SAMPLE_TLB_MISS), sample.latency, sample.addr, sample.phys);
	return 0;
}
