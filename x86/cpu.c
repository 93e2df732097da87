#include "x86/cpu.h"

#include "common/os/nodes.h"
#include "common/util/file.h"

static bool field_is(const char *text, const char *key, const char *value)
{
	const char *field = file_field(text, key);

	return field && strncmp(field, value, strlen(value)) == 0;
}

static int field_number(const char *text, const char *key)
{
	const char *field = file_field(text, key);

	return field ? (int)strtol(field, NULL, 10) : 0;
}

struct cpu_id cpu_identify(const char *root)
{
	AUTO_FREE char *text = file_read("%s/proc/cpuinfo", root);
	const char *name = file_field(text, "model name"), *flags = file_field(text, "flags");
	struct cpu_id cpu = {
		.family = field_number(text, "cpu family"),
		.model = field_number(text, "model"),
		.in_guest = flags && strstr(flags, "hypervisor"),
		.name = "unknown processor",
	};

	if (field_is(text, "vendor_id", "AuthenticAMD"))
		cpu.vendor = VENDOR_AMD;
	else if (field_is(text, "vendor_id", "HygonGenuine"))
		cpu.vendor = VENDOR_HYGON;
	else if (field_is(text, "vendor_id", "GenuineIntel"))
		cpu.vendor = VENDOR_INTEL;
	if (name)
		snprintf(cpu.name, sizeof(cpu.name), "%.*s", (int)strcspn(name, "\n"), name);
	return cpu;
}

bool machine_has_cpuless_memory(const struct machine *machine)
{
	struct topology topology;
	struct error ignored;
	bool found = false;

	nodes_read(&topology, machine->root, &ignored);
	vec_each(node, &topology.nodes)
		found |= !idset_count(&node->cpus) && node_has_memory(node);
	topology_free(&topology);
	return found;
}
