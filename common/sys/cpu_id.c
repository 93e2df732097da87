#include "common/sys/cpu_id.h"

#include "common/util/file.h"

static enum vendor vendor_of(const char *text)
{
	static const char *const names[] = { [VENDOR_AMD] = "AuthenticAMD",
					     [VENDOR_HYGON] = "HygonGenuine",
					     [VENDOR_INTEL] = "GenuineIntel" };

	for (enum vendor vendor = VENDOR_AMD; text && vendor <= VENDOR_INTEL; vendor++)
		if (strncmp(text, names[vendor], strlen(names[vendor])) == 0)
			return vendor;
	return VENDOR_OTHER;
}

struct cpu_id cpu_parse_perf_id(const char *text)
{
	const char *family = strchr(text, ','), *model = family ? strchr(family + 1, ',') : NULL;

	if (!model)
		return (struct cpu_id){ 0 };
	return (struct cpu_id){ vendor_of(text), (int)strtol(family + 1, NULL, 10),
				(int)strtol(model + 1, NULL, 10) };
}

struct cpu_id cpu_identify(const char *root)
{
	AUTO_FREE char *text = file_read("%s/proc/cpuinfo", root);
	const char *name = file_field(text, "model name"), *flags = file_field(text, "flags");
	struct cpu_id cpu = {
		.vendor = vendor_of(file_field(text, "vendor_id")),
		.family = (int)file_field_number(text, "cpu family", 10),
		.model = (int)file_field_number(text, "model", 10),
		.in_guest = flags && strstr(flags, "hypervisor"),
		.name = "unknown processor",
	};

	if (name)
		snprintf(cpu.name, sizeof(cpu.name), "%.*s", (int)strcspn(name, "\n"), name);
	return cpu;
}

bool cpu_is_intel_model(const struct cpu_id *cpu, const uint8_t *models, size_t count)
{
	return cpu->vendor == VENDOR_INTEL && cpu->family == 6 && cpu->model > 0 &&
	       cpu->model <= UINT8_MAX && memchr(models, cpu->model, count);
}
