#include "common/symbols/image.h"

#include "common/util/alloc.h"

#include <elfutils/libdwelf.h>
#include <endian.h>
#include <limits.h>
#include <unistd.h>

#define SECTION_NAMES_LIMIT ((size_t)1 << 20)

/* Counts beyond 16 bits, which no program needs, would have libelf allocate gigabytes. */
static bool has_modest_header(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_phnum != PN_XNUM &&
		       (header.narrow.e_shnum || !header.narrow.e_shoff);
	return header.wide.e_phnum != PN_XNUM && (header.wide.e_shnum || !header.wide.e_shoff);
}

static void set_id(struct build_id *id, const void *bytes, ssize_t size)
{
	if (size > 1 && (size_t)size <= sizeof(id->bytes)) {
		id->size = (size_t)size;
		memcpy(id->bytes, bytes, id->size);
	}
}

/* A path, a NUL, and a build-id. */
static void read_shared_link(struct image *image, Elf_Scn *section)
{
	const Elf_Data *data = elf_rawdata(section, NULL);
	const char *path = data ? data->d_buf : NULL;
	const char *end = path ? memchr(path, 0, data->d_size) : NULL;

	if (end && !image->shared_path) {
		image->shared_path = xstrdup(path);
		set_id(&image->shared_id, end + 1, path + data->d_size - (end + 1));
	}
}

/* Takes the section's size in memory out of an allowance, if it fits. */
static bool afford(Elf_Scn *section, const GElf_Shdr *header, const char *name, size_t *spent,
		   size_t limit)
{
	uint64_t size = header->sh_size, unpacked = 0;

	if (size > limit - *spent)
		return false;
	if (header->sh_flags & SHF_COMPRESSED) {
		GElf_Chdr packing;

		unpacked = gelf_getchdr(section, &packing) ? packing.ch_size : UINT64_MAX;
	} else if (strncmp(name, ".z", 2) == 0) {
		const Elf_Data *data = elf_rawdata(section, NULL);

		/* "ZLIB" and the size. */
		if (data && data->d_buf && data->d_size >= 4 + sizeof(unpacked))
			memcpy(&unpacked, (const char *)data->d_buf + 4, sizeof(unpacked));
		unpacked = be64toh(unpacked);
	}
	if (unpacked > limit - *spent) {
		*spent += size;
		return false;
	}
	*spent += MAX(size, unpacked);
	return true;
}

static bool admit_dwarf(struct image *image, Elf_Scn *section, const GElf_Shdr *header,
			const char *name, enum purpose purpose)
{
	static const char *const for_code[] = { "info",	    "abbrev", "line",
						"line_str", "str",    "str_offsets",
						"addr",	    "ranges", "rnglists" };
	const char *kind = strncmp(name, ".debug_", 7) == 0    ? name + 7
			   : strncmp(name, ".zdebug_", 8) == 0 ? name + 8
							       : "";
	bool wanted = purpose == FOR_UNWINDING && strcmp(kind, "frame") == 0;

	wanted |= purpose == FOR_FIELDS &&
		  (strcmp(kind, "loc") == 0 || strcmp(kind, "loclists") == 0);
	for (size_t i = 0; purpose_has_lines(purpose) && i < ARRAY_SIZE(for_code); i++)
		wanted |= strcmp(kind, for_code[i]) == 0;
	if (!wanted || !afford(section, header, name, &image->dwarf_bytes, IMAGE_DWARF_LIMIT))
		return false;
	image->has_dwarf |= purpose == FOR_UNWINDING || strcmp(kind, "info") == 0;
	return true;
}

static bool admit(struct image *image, Elf_Scn *section, const GElf_Shdr *header, const char *name,
		  enum purpose purpose)
{
	const bool is_link = strcmp(name, ".gnu_debuglink") == 0;
	const bool is_frames = purpose == FOR_UNWINDING && strncmp(name, ".eh_frame", 9) == 0;
	const GElf_Word type = header->sh_type;

	/* Never shown to libdw, which would open the path in it unchecked. */
	if (strcmp(name, ".gnu_debugaltlink") == 0 && header->sh_size < PATH_MAX)
		read_shared_link(image, section);
	if (!is_link && strstr(name, "debug"))
		return admit_dwarf(image, section, header, name, purpose);

	if (!is_link && !is_frames && type != SHT_SYMTAB && type != SHT_DYNSYM &&
	    type != SHT_STRTAB && type != SHT_NOTE)
		return false;
	if (!afford(section, header, name, &image->table_bytes, IMAGE_TABLES_LIMIT))
		return false;
	if (type == SHT_SYMTAB)
		image->symtab = section;
	if (type == SHT_DYNSYM)
		image->dynsym = section;
	image->has_eh_frame |= is_frames && !name[9];
	return true;
}

static bool screen_sections(struct image *image, enum purpose purpose)
{
	GElf_Shdr header;
	const void *id = NULL;
	ssize_t id_size;
	size_t names;

	if (!elf_nextscn(image->elf, NULL))
		return true;
	if (elf_getshdrstrndx(image->elf, &names) ||
	    !gelf_getshdr(elf_getscn(image->elf, names), &header) ||
	    header.sh_size > SECTION_NAMES_LIMIT || header.sh_flags & SHF_COMPRESSED)
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		const char *name;

		if (!gelf_getshdr(section, &header))
			return false;
		name = elf_strptr(image->elf, names, header.sh_name);
		if (header.sh_type == SHT_NOBITS ||
		    (name && admit(image, section, &header, name, purpose)))
			continue;
		/* Without the names, libdw would not find what has been admitted. */
		if (elf_ndxscn(section) == names)
			return false;
		header.sh_type = SHT_NOBITS;
		header.sh_size = 0;
		if (!gelf_update_shdr(section, &header))
			return false;
	}
	id_size = dwelf_elf_gnu_build_id(image->elf, &id);
	set_id(&image->id, id, id_size);
	return true;
}

bool image_open(struct image *image, const struct foreign *file, enum purpose purpose)
{
	*image = (struct image){ .file = *file };
	elf_version(EV_CURRENT);
	if (has_modest_header(file->fd))
		image->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (!image->elf)
		close(file->fd);
	else if (elf_kind(image->elf) != ELF_K_ELF || !screen_sections(image, purpose))
		image_close(image);
	return image->elf;
}

/* libdw trusts the last string in a section to end, so that is made sure of once it is unpacked. */
Dwarf *image_dwarf(const struct image *image)
{
	Dwarf *dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
	size_t names = 0;

	elf_getshdrstrndx(image->elf, &names);
	for (Elf_Scn *section = NULL; dwarf && (section = elf_nextscn(image->elf, section));) {
		GElf_Shdr header;
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(image->elf, names, header.sh_name)
					   : NULL;
		const Elf_Data *data = NULL;

		if (name && strstr(name, "debug_") && strcmp(strrchr(name, '_'), "_str") == 0)
			data = elf_getdata(section, NULL);
		if (data && data->d_buf && data->d_size)
			((char *)data->d_buf)[data->d_size - 1] = 0;
	}
	return dwarf;
}

void image_settle(struct image *image, bool in_use)
{
	if (image->elf && image->file.fd >= 0) {
		elf_cntl(image->elf, ELF_C_FDDONE);
		close(image->file.fd);
		image->file.fd = -1;
	}
	if (in_use)
		return;
	elf_end(image->elf);
	free(image->shared_path);
	*image = (struct image){ 0 };
}

void image_close(struct image *image)
{
	image_settle(image, false);
}
