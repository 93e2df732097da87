#include "common/symbols/symtab.h"

struct symbol {
	uint64_t start, size;
	const char *name;
	bool local;
};

/* The better name sorts later: the narrower range, then the alias that a programmer would write. */
static int compare_merit(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return COMPARE(b->size, a->size) ?: COMPARE(a->start, b->start) ?: COMPARE(b->local, a->local) ?: COMPARE(b->name[0] == '_', a->name[0] == '_') ?: COMPARE(strnlen(b->name, NAME_LIMIT), strnlen(a->name, NAME_LIMIT));
}

static bool is_wanted(const GElf_Sym *symbol, enum purpose purpose)
{
	const int type = GELF_ST_TYPE(symbol->st_info);

	if (!symbol->st_size || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return false;
	return purpose == FOR_VARIABLES ? type == STT_OBJECT
					: type == STT_FUNC || type == STT_GNU_IFUNC;
}

void symtab_read(struct names *names, const struct image *image, enum purpose purpose)
{
	Elf_Scn *section = image->symtab ? image->symtab : image->dynsym;
	AUTO_FREE VEC(struct symbol) symbols = { 0 };
	GElf_Shdr header;
	GElf_Sym entry;
	Elf_Data *data;

	if (!gelf_getshdr(section, &header))
		return;
	data = elf_getdata(section, NULL);
	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		const char *name = is_wanted(&entry, purpose)
					   ? elf_strptr(image->elf, header.sh_link, entry.st_name)
					   : NULL;

		if (name)
			vec_add(&symbols,
				(struct symbol){ entry.st_value, entry.st_size, name,
						 GELF_ST_BIND(entry.st_info) == STB_LOCAL });
	}
	vec_sort(&symbols, compare_merit);
	/* Symbols can share one long string, so the copies need a limit of their own. */
	vec_each(symbol, &symbols)
		if (names->text.count < IMAGE_TABLES_LIMIT)
			names_add(names, symbol->start, symbol->size, symbol->name);
	spans_seal(&names->spans);
}
