#include "common/sys/room.h"

#include "common/util/file.h"
#include "common/util/pagesize.h"

#include <inttypes.h>

#define NODES "%s/sys/devices/system/node"
/* Above the kernel's watermarks, so that filling a node does not set off reclaim. */
#define RESERVE_SHARE 0.03
#define LEAST_RESERVE (UINT64_C(32) << 20)

uint64_t room_read(const char *root, int node)
{
	AUTO_FREE char *text = file_read(NODES "/node%d/meminfo", root, node);
	const uint64_t reserve =
		MAX((uint64_t)(RESERVE_SHARE * (double)file_kilobytes(text, "MemTotal")),
		    LEAST_RESERVE);
	const uint64_t cache = file_kilobytes(text, "Inactive(file)");
	const uint64_t spare =
		file_kilobytes(text, "MemFree") + cache - MIN(file_kilobytes(text, "Dirty"), cache);

	return spare - MIN(reserve, spare);
}

uint64_t room_read_huge(const char *root, int node)
{
	return huge_page_bytes() *
	       (uint64_t)file_number(
		       0, NODES "/node%d/hugepages/hugepages-%" PRIu64 "kB/free_hugepages", root,
		       node, huge_page_bytes() >> 10);
}
