#include "common/symbols/module.h"

#include "common/symbols/debugfile.h"
#include "common/symbols/symtab.h"

#include <unistd.h>

#define SEGMENT_LIMIT 256
#define FUNCTION_TABLE_LIMIT ((size_t)16 << 20)

static void read_segments(struct module *module)
{
	GElf_Ehdr header = { 0 };
	GElf_Phdr segment;

	module->fixed = gelf_getehdr(module->binary.elf, &header) && header.e_type == ET_EXEC;
	module->machine = header.e_machine;
	for (int i = 0; i < SEGMENT_LIMIT && gelf_getphdr(module->binary.elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			vec_add(&module->segments, segment);
		else if (segment.p_type == PT_GNU_EH_FRAME && !module->frame_index.p_type)
			module->frame_index = segment;
}

/*
 * .eh_frame_hdr lists where each function starts. Linkers write it in one encoding: after three
 * words, pairs of 32-bit offsets from its own start.
 */
static void load_functions(struct module *module, const GElf_Phdr *segment)
{
	static const uint8_t encoding[] = { 1, 0x1b, 0x03, 0x3b };
	const size_t count = MIN(segment->p_filesz, FUNCTION_TABLE_LIMIT) / sizeof(int32_t);
	AUTO_FREE int32_t *words = xcalloc(count + 1, sizeof(*words));

	if (pread(module->binary.file.fd, words, count * sizeof(*words),
		  (off_t)segment->p_offset) <= 0 ||
	    memcmp(words, encoding, sizeof(encoding)) != 0)
		return;
	for (size_t i = 3; i + 1 < count; i += 2) {
		const uint64_t start = segment->p_vaddr + (uint64_t)words[i];

		spans_add(&module->functions, start,
			  i + 3 < count ? segment->p_vaddr + (uint64_t)words[i + 2] : UINT64_MAX,
			  start);
	}
	spans_seal(&module->functions);
}

static void load_names(struct module *module, const char *root, const char *path,
		       enum purpose purpose)
{
	const struct image *binary = &module->binary;

	if (!binary->symtab || (purpose_has_lines(purpose) && !binary->has_dwarf))
		debugfile_open(&module->debug, binary, root, path, purpose);
	if ((purpose == FOR_CODE || purpose == FOR_FUNCTIONS) && !binary->symtab &&
	    !module->debug.symtab)
		load_functions(module, &module->frame_index);
	if (purpose != FOR_FIELDS)
		symtab_read(&module->names, module->debug.symtab ? &module->debug : binary,
			    purpose);
}

/* Returns the image that it came from. */
static const struct image *load_dwarf(struct module *module)
{
	const struct image *image = module->binary.has_dwarf ? &module->binary : &module->debug;

	if (image->has_dwarf)
		module->dwarf = image_dwarf(image);
	return image;
}

static void load_lines(struct module *module, const char *root, const char *path)
{
	const struct image *image = load_dwarf(module);

	if (!module->dwarf)
		return;
	if (image->shared_path && debugfile_open_shared(&module->shared, image, root, path))
		module->shared_dwarf = image_dwarf(&module->shared);
	if (module->shared_dwarf)
		dwarf_setalt(module->dwarf, module->shared_dwarf);
	module->lines = lines_new(module->dwarf);
}

static void load_frames(struct module *module, const char *root, const char *path)
{
	struct image *binary = &module->binary;
	const size_t size = (size_t)binary->file.status.st_size;

	/* Without the section, libdw reads the whole file, and libelf leaks any section it held. */
	if (binary->has_eh_frame || (!elf_nextscn(binary->elf, NULL) && size <= IMAGE_TABLES_LIMIT))
		module->eh_frame = dwarf_getcfi_elf(binary->elf);
	if (module->eh_frame && !binary->has_eh_frame)
		binary->table_bytes += size;
	/* Start-up code brings an .eh_frame even to a program whose own rules are elsewhere. */
	if (!binary->has_dwarf)
		debugfile_open(&module->debug, binary, root, path, FOR_UNWINDING);
	load_dwarf(module);
	module->debug_frame = dwarf_getcfi(module->dwarf);
}

void module_load(struct module *module, const struct foreign *file, const char *root,
		 const char *path, enum purpose purpose)
{
	*module = (struct module){ .built = file->status.st_mtime };
	if (!image_open(&module->binary, file, purpose))
		return;
	read_segments(module);
	if (purpose == FOR_UNWINDING)
		load_frames(module, root, path);
	else
		load_names(module, root, path, purpose);
	if (purpose_has_lines(purpose))
		load_lines(module, root, path);
	if (purpose == FOR_FIELDS && module->lines)
		module->typing = typing_new(module->dwarf, file, module->segments.items,
					    module->segments.count, module->fixed);
	image_settle(&module->shared, module->shared_dwarf);
	image_settle(&module->debug, module->dwarf && !module->binary.has_dwarf);
	image_settle(&module->binary,
		     module->eh_frame || (module->dwarf && module->binary.has_dwarf));
}

void module_free(struct module *module)
{
	typing_free(module->typing);
	spans_free(&module->functions);
	lines_free(module->lines);
	dwarf_cfi_end(module->eh_frame);
	dwarf_end(module->dwarf);
	dwarf_end(module->shared_dwarf);
	image_close(&module->shared);
	image_close(&module->debug);
	image_close(&module->binary);
	names_free(&module->names);
	vec_free(&module->segments);
}

size_t module_bytes(const struct module *module)
{
	const struct image *const images[] = { &module->binary, &module->debug, &module->shared };
	size_t bytes = names_bytes(&module->names) + lines_bytes(module->lines) +
		       typing_bytes(module->typing) + spans_bytes(&module->functions);

	for (size_t i = 0; i < ARRAY_SIZE(images); i++)
		bytes += images[i]->table_bytes + images[i]->dwarf_bytes;
	return bytes;
}

/* lld lets segments share a page of the file, so the mapping's own offset names no segment. */
bool module_code_address(const struct module *module, const struct mapping *mapping,
			 uint64_t *address)
{
	const uint64_t offset = *address - mapping->start + mapping->offset;
	const GElf_Phdr *segment =
		vec_find(each, &module->segments,
			 each->p_flags & PF_X && offset - each->p_offset < each->p_filesz);

	if (segment)
		*address = offset - segment->p_offset + segment->p_vaddr;
	return segment;
}

bool module_data_address(const struct module *module, const struct mapping *mapping,
			 uint64_t *address)
{
	if (module->fixed)
		return true;
	if (!mapping->base || !module->segments.count)
		return false;
	/* The base is where the file's first byte is mapped. */
	*address += module->segments.items[0].p_vaddr - module->segments.items[0].p_offset -
		    mapping->base;
	return true;
}
