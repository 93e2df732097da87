#include "common/os/pmu.h"

#include "common/util/file.h"
#include "common/util/idset.h"

#include <errno.h>

#define PMU_PATH "%s/sys/bus/event_source/devices/%s"

int pmu_type(const struct pmu *pmu)
{
	return (int)file_number(-1, PMU_PATH "/type", pmu->root, pmu->name);
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
	if (strcmp(name, "config") == 0)
		return &attr->config;
	if (strcmp(name, "config1") == 0)
		return &attr->config1;
	return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

/* A format reads "config:0-7,32-35": the value's bits fill those positions from the lowest. */
int pmu_set(const struct pmu *pmu, struct perf_event_attr *attr, const char *field, uint64_t value)
{
	AUTO_FREE char *format = file_read(PMU_PATH "/format/%s", pmu->root, pmu->name, field);
	char *positions = format;
	__u64 *word = format ? config_word(attr, strsep(&positions, ":")) : NULL;
	struct idset bits = { 0 };
	uint64_t result;
	int status = -ENOENT;

	if (word && positions && idset_parse_list(&bits, positions) == 0 &&
	    idset_next(&bits, 64) < 0) {
		result = *word;
		idset_each(bit, &bits) {
			result = (result & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
			value >>= 1;
		}
		status = value ? -ERANGE : 0;
		if (status == 0)
			*word = result;
	}
	idset_free(&bits);
	return status;
}
