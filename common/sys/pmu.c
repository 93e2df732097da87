#include "common/sys/pmu.h"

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
	AUTO_FREE struct idset bits = { 0 };
	uint64_t result;

	if (!word || !positions || idset_parse_list(&bits, positions) || idset_next(&bits, 64) >= 0)
		return -ENOENT;
	result = *word;
	idset_each(bit, &bits) {
		result = (result & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
		value >>= 1;
	}
	if (value)
		return -ERANGE;
	*word = result;
	return 0;
}

/* An event reads "event=0xcd,umask=0x1,ldlat=3", and a field with no value is 1. */
int pmu_set_event(const struct pmu *pmu, struct perf_event_attr *attr, const char *event)
{
	AUTO_FREE char *text = file_read(PMU_PATH "/events/%s", pmu->root, pmu->name, event);
	const int type = pmu_type(pmu);
	int status = text && type >= 0 ? 0 : -ENOENT;

	for (char *rest = text, *value; status == 0 && (value = strsep(&rest, ","));) {
		const char *field = strsep(&value, "=");

		status = pmu_set(pmu, attr, field, value ? strtoull(value, NULL, 0) : 1);
	}
	if (status == 0)
		attr->type = (uint32_t)type;
	return status;
}

char *pmu_read(const struct pmu *pmu, const char *file)
{
	return file_read(PMU_PATH "/%s", pmu->root, pmu->name, file);
}

void pmu_list(struct numbers *found, const char *root, const char *prefix)
{
	file_list_numbered(found, prefix, PMU_PATH, root, "");
}
