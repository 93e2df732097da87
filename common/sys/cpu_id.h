/* Who made the processor, from proc/cpuinfo: only for what sysfs cannot say. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum vendor { VENDOR_OTHER, VENDOR_AMD, VENDOR_HYGON, VENDOR_INTEL };

struct cpu_id {
	enum vendor vendor;
	int family, model;
	bool in_guest;
	char name[64];
};

struct cpu_id cpu_identify(const char *root);
/* From "AuthenticAMD,25,17,1", as perf records it. */
struct cpu_id cpu_parse_perf_id(const char *text);
/* Whether it is Intel's, of family 6, and one of `models`. A 0 among them matches nothing. */
bool cpu_is_intel_model(const struct cpu_id *cpu, const uint8_t *models, size_t count);
