/* The sizes of this machine's pages. */
#pragma once

#include <stdint.h>
#include <unistd.h>

static inline uint64_t page_bytes(void)
{
	return (uint64_t)getpagesize();
}

/* A page table is a page of 8-byte entries, and a larger page takes the place of a whole table. */
static inline uint64_t pages_per_table(void)
{
	return page_bytes() / sizeof(uint64_t);
}

/* 2 MiB, with pages of 4 KiB. */
static inline uint64_t huge_page_bytes(void)
{
	return page_bytes() * pages_per_table();
}

/* 1 GiB, with pages of 4 KiB. */
static inline uint64_t giant_page_bytes(void)
{
	return huge_page_bytes() * pages_per_table();
}
