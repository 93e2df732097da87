/* The kernel's mappings, as a recording gives them to perf. */
#include "common/sys/kernel_code.h"
#include "test/unit/tree.h"
#include "test/unit/unit.h"

static void print_mapping(void *out, const struct event *event)
{
	const struct mapping *mapping = &event->mapping;

	fprintf(out, "%s %lx-%lx %s\n", mapping->name, mapping->start, mapping->end,
		file_id_format(&mapping->id).text);
}

static void assert_mappings(const char *root, const char *wanted)
{
	AUTO_FREE char *text = NULL;
	struct membuf buffer;

	kernel_code_report(root, &(struct sink){ print_mapping, membuf_open(&buffer) });
	text = membuf_close(&buffer);
	ck_assert_str_eq(text, wanted);
}

TEST(the_kernel_ends_at_its_first_module_and_hidden_addresses_give_nothing)
{
	static const char notes[] = "\4\0\0\0\1\0\0\0\3\0\0\0Xen\0x\0\0\0"
				    "\4\0\0\0\4\0\0\0\3\0\0\0GNU\0\x12\x34\x56\x78";
	const char *root = tree_new();

	tree_put("ffffffff9a000100 T not_text\nffffffff9a000000 T _text\n", "proc/kallsyms");
	tree_put("xfs 8192 1 - Live 0xffffffffc0400000\nkvm 4096 1 kvm_amd, Live "
		 "0xffffffffc0200000 (O)\n",
		 "proc/modules");
	tree_put_bytes("sys/kernel/notes", notes, sizeof(notes) - 1);
	assert_mappings(root,
			"[xfs] ffffffffc0400000-ffffffffc0402000 \n"
			"[kvm] ffffffffc0200000-ffffffffc0201000 \n"
			"[kernel.kallsyms]_text ffffffff9a000000-ffffffffc0200000 12345678\n");
	tree_put("0000000000000000 T _text\n", "proc/kallsyms");
	assert_mappings(root, "");
}
