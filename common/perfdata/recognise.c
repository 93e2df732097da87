#include "common/perfdata/recognise.h"

#include "common/perf/ibs.h"

/* A file has no sysfs formats, so these are the positions that the driver has always used. */
#define OP_L3MISSONLY (UINT64_C(1) << 16)
#define OP_CNT_CTL (UINT64_C(1) << 19)
#define OP_LDLAT 0xfff
#define PEBS_LDLAT 0xffff
/*
 * The threshold in sysfs, which filters nothing; and the highest that no load from memory is under.
 */
#define NO_LDLAT 3
#define HARMLESS_LDLAT 64

static void describe_op(const struct perf_event_attr *attr, struct origin *origin)
{
	strcpy(origin->source, "ibs");
	if (attr->config & OP_L3MISSONLY)
		strcpy(origin->filter, "L3 misses");
	if (attr->config1 & OP_LDLAT) {
		snprintf(origin->filter, sizeof(origin->filter), "loads slower than %u cycles",
			 (unsigned int)attr->config1 & OP_LDLAT);
		strcpy(origin->bias, LDLAT_BIAS);
	} else if (attr->config & OP_CNT_CTL) {
		origin->abilities |= CAN_SCALE;
	} else {
		strcpy(origin->bias, CYCLES_BIAS);
	}
}

static void describe_pebs(const struct perf_event_attr *attr, struct origin *origin)
{
	const uint64_t code = attr->config & 0xffff;
	/* Other events use config1 too, for the kinds of request and response to count. */
	const bool is_load_latency = code == 0x01cd || code == 0x100b || code == 0x05d0;
	const unsigned int least = is_load_latency ? attr->config1 & PEBS_LDLAT : 0;

	strcpy(origin->source, "pebs");
	if (least > NO_LDLAT)
		snprintf(origin->filter, sizeof(origin->filter), "loads slower than %u cycles",
			 least);
	if (least > HARMLESS_LDLAT)
		strcpy(origin->bias, LDLAT_BIAS);
}

void recognise_event(const struct recorded_event *event, struct origin *origin,
		     struct raw_reader *raw)
{
	const struct cpu_id cpu = cpu_parse_perf_id(event->cpuid);
	const bool has_raw = event->attr->sample_type & PERF_SAMPLE_RAW;

	raw->quirks = ibs_quirks(&cpu);
	if (strcmp(event->pmu, "ibs_op") == 0) {
		describe_op(event->attr, origin);
		raw->read = has_raw ? ibs_read_op : NULL;
	} else if (strcmp(event->pmu, "ibs_fetch") == 0 && has_raw) {
		strcpy(origin->source, "ibs-fetch");
		strcpy(origin->measures, "code fetches that miss the caches");
		strcpy(origin->filter, "fetches that miss L1");
		raw->read = ibs_read_fetch;
	} else if (cpu.vendor == VENDOR_INTEL && event->attr->precise_ip) {
		describe_pebs(event->attr, origin);
	}
}
