/* The sizes of pages. The functions without an argument are of this machine. */
#pragma once

#include <stdint.h>
#include <unistd.h>

static inline uint64_t page_bytes(void)
{
	return (uint64_t)getpagesize();
}

/* A page table is a page of 8-byte entries, and a larger page takes the place of a whole table. */
static inline uint64_t huge_page_of(uint64_t page)
{
	return page * (page / sizeof(uint64_t));
}

static inline uint64_t pages_per_table(void)
{
	return page_bytes() / sizeof(uint64_t);
}

/* 2 MiB, with pages of 4 KiB. */
static inline uint64_t huge_page_bytes(void)
{
	return huge_page_of(page_bytes());
}

/* 1 GiB, with pages of 4 KiB. */
static inline uint64_t giant_page_bytes(void)
{
	return huge_page_bytes() * pages_per_table();
}
