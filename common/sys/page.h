/* The page that holds one address of a process. Asking moves nothing, and faults nothing in. */
#pragma once

#include "common/sys/physmap.h"

struct page_info {
	bool known;    /* The process could be asked. */
	int node;      /* An id; NO_NODE if it is not resident. */
	uint64_t size; /* 0 if unknown: only root may see how pages are put together. */
};

/* `physmap` may be NULL: see page_nodes.h. */
struct page_info page_ask(const char *root, int pid, uint64_t address,
			  const struct physmap *physmap);

#define PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define PAGEMAP_FILE (UINT64_C(1) << 61) /* Or shared memory. */
#define PAGEMAP_FRAME ((UINT64_C(1) << 55) - 1)
#define PAGEMAP_EXCLUSIVE (UINT64_C(1) << 56)

/* A descriptor, or -1. */
int pagemap_open(const char *root, int pid);
/* Also of kpageflags and kpagecount. 0 if it cannot be read. */
uint64_t pagemap_word(int fd, uint64_t index);
