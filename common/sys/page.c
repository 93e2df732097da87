#include "common/sys/page.h"

#include "common/sys/page_nodes.h"
#include "common/util/file.h"

#include <linux/kernel-page-flags.h>

int pagemap_open(const char *root, int pid)
{
	return file_open("%s/proc/%d/pagemap", root, pid);
}

uint64_t pagemap_word(int fd, uint64_t index)
{
	uint64_t word;

	return pread(fd, &word, sizeof(word), (off_t)(index * sizeof(word))) == sizeof(word) ? word
											     : 0;
}

/*
 * It is aligned alike in both address spaces, and a smaller page would start half way through it.
 */
static bool is_in_page_of(int flags, uint64_t address, uint64_t frame, uint64_t bytes)
{
	const uint64_t frames = bytes / page_bytes(), head = frame - frame % frames;

	return frame % frames == address / page_bytes() % frames &&
	       pagemap_word(flags, head) >> KPF_COMPOUND_HEAD & 1 &&
	       pagemap_word(flags, head + frames / 2) >> KPF_COMPOUND_TAIL & 1;
}

static uint64_t size_of(const char *root, int pid, uint64_t address)
{
	AUTO_CLOSE const int map = pagemap_open(root, pid);
	AUTO_CLOSE const int flags = file_open("%s/proc/kpageflags", root);
	const uint64_t entry = pagemap_word(map, address / page_bytes()),
		       frame = entry & PAGEMAP_FRAME;

	if (flags < 0 || !(entry & PAGEMAP_PRESENT) || !frame)
		return 0;
	if (!is_in_page_of(flags, address, frame, huge_page_bytes()))
		return page_bytes();
	return is_in_page_of(flags, address, frame, giant_page_bytes()) ? giant_page_bytes()
									: huge_page_bytes();
}

struct page_info page_ask(const char *root, int pid, uint64_t address,
			  const struct physmap *physmap)
{
	void *page = (void *)address;
	int node;

	if (page_nodes_query(root, pid, physmap, 1, &page, &node) || node == UNKNOWN_NODE)
		return (struct page_info){ .node = NO_NODE };
	return (struct page_info){ true, node, size_of(root, pid, address) };
}
