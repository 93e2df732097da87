/*
 * An ELF file as libelf and libdw are allowed to see it. It is read, never mapped, so truncation
 * cannot raise SIGBUS. Sections that are not needed, or are too large, appear empty.
 */
#pragma once

#include "common/symbols/foreign.h"

#include <elfutils/libdw.h>
#include <gelf.h>

#define IMAGE_FILE_LIMIT (UINT64_C(8) << 30)
/* Of one file, uncompressed: its symbol, string and unwinding tables, and its DWARF. */
#define IMAGE_TABLES_LIMIT ((size_t)256 << 20)
#define IMAGE_DWARF_LIMIT ((size_t)384 << 20)

/* FOR_FUNCTIONS is FOR_CODE without the DWARF. */
enum purpose { FOR_VARIABLES, FOR_CODE, FOR_FUNCTIONS, FOR_FIELDS, FOR_UNWINDING };

static inline bool purpose_has_lines(enum purpose purpose)
{
	return purpose == FOR_CODE || purpose == FOR_FIELDS;
}

struct build_id {
	uint8_t bytes[64];
	size_t size; /* 0 if there is none. */
};

/* A zeroed image is closed. */
struct image {
	Elf *elf;
	struct foreign file;
	struct build_id id;
	Elf_Scn *symtab, *dynsym;
	bool has_dwarf; /* Of the kind that serves the purpose. */
	bool has_eh_frame;
	size_t table_bytes, dwarf_bytes;
	/* The file with the DWARF that dwz moved out of this one, or NULL. */
	char *shared_path;
	struct build_id shared_id;
};

/* Takes over the file's descriptor, even if it fails. */
bool image_open(struct image *image, const struct foreign *file, enum purpose purpose);
/* Reads all of the DWARF, or returns NULL. The caller ends it before closing the image. */
Dwarf *image_dwarf(const struct image *image);
/* Closes the descriptor. What has been read stays valid if it is `in_use`, and is freed if not. */
void image_settle(struct image *image, bool in_use);
void image_close(struct image *image);
