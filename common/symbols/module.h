/* What one purpose needs from one binary, all in memory: a module holds no descriptor. */
#pragma once

#include "common/symbols/image.h"
#include "common/symbols/names.h"
#include "common/symbols/typing.h"

struct module {
	VEC(GElf_Phdr) segments; /* The PT_LOAD ones. */
	GElf_Phdr frame_index;	 /* The segment of .eh_frame_hdr, or zeros. */
	bool fixed;		 /* Not position-independent. */
	uint16_t machine;	 /* As in its ELF header. */
	struct names names;
	struct spans functions; /* Of stripped code. Each one's value is its start. */
	time_t built;
	struct typing *typing;		   /* May be NULL. */
	struct lines *lines;		   /* May be NULL. */
	Dwarf_CFI *eh_frame, *debug_frame; /* Each may be NULL. */
	struct image binary, debug, shared;
	Dwarf *dwarf, *shared_dwarf;
};

/* Takes over the descriptor. A bad file gives a module that knows nothing. */
void module_load(struct module *module, const struct foreign *file, const char *root,
		 const char *path, enum purpose purpose);
void module_free(struct module *module);
size_t module_bytes(const struct module *module);

/* Turn an address in a process into the one that the linker gave it. */
bool module_code_address(const struct module *module, const struct mapping *mapping,
			 uint64_t *address);
bool module_data_address(const struct module *module, const struct mapping *mapping,
			 uint64_t *address);
