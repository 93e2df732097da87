/*
 * libFuzzer: any bytes as one file of a machine that is otherwise sound, through all that reads
 * sysfs and /proc. The first byte chooses the file.
 */
#include "common/model/model.h"
#include "common/platform.h"
#include "common/sys/constraints.h"
#include "common/sys/maps.h"
#include "common/sys/nodes.h"
#include "common/sys/physmap.h"
#include "common/sys/procfs.h"
#include "common/util/text.h"
#include "test/fuzz/fuzz.h"

#include <locale.h>
#include <sys/stat.h>

#define CPU "sys/devices/system/cpu/"
#define NODE "sys/devices/system/node/"
#define PMU "sys/bus/event_source/devices/"

static const struct file {
	const char *path, *text;
} files[] = {
	{ CPU "online", "0-3\n" },
	{ CPU "isolated", "3\n" },
	{ CPU "cpu0/topology/physical_package_id", "0\n" },
	{ CPU "cpu0/cache/index3/size", "32768K\n" },
	{ NODE "node0/cpulist", "0-1\n" },
	{ NODE "node1/cpumap", "00000000,0000000c\n" },
	{ NODE "node0/distance", "10 32\n" },
	{ NODE "node0/meminfo",
	  "Node 0 MemTotal: 9000 kB\nNode 0 MemFree: 800 kB\nNode 0 Inactive(file): 7 kB\n" },
	{ NODE "node0/memory1", "" },
	{ "sys/devices/system/memory/block_size_bytes", "0\n" },
	{ PMU "ibs_op/type", "11\n" },
	{ PMU "ibs_op/format/cnt_ctl", "config:19\n" },
	{ PMU "ibs_op/format/l3missonly", "config:16\n" },
	{ PMU "ibs_op/format/ldlat", "config1:0-11\n" },
	{ PMU "ibs_op/caps/zen4_ibs_extensions", "1\n" },
	{ PMU "ibs_fetch/type", "12\n" },
	{ PMU "cpu/type", "4\n" },
	{ PMU "cpu/format/event", "config:0-7,32-35\n" },
	{ PMU "cpu/format/umask", "config:8-15\n" },
	{ PMU "cpu/format/ldlat", "config1:0-15\n" },
	{ PMU "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n" },
	{ PMU "amd_umc_0/type", "20\n" },
	{ PMU "amd_umc_0/cpumask", "0,2\n" },
	{ PMU "amd_umc_0/format/event", "config:0-7\n" },
	{ PMU "amd_umc_0/format/rdwrmask", "config:8-9\n" },
	{ "proc/cpuinfo", "vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 17\nmodel "
			  "name\t: EPYC\nflags\t\t: ibs\n" },
	{ "proc/cpuinfo", "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\nflags\t\t: "
			  "pebs hypervisor\n" },
	{ "proc/sys/kernel/osrelease", "6.1.0\n" },
	{ "proc/zoneinfo", "Node 0, zone Normal\n  spanned 4096\n  start_pfn: 1\nNode 1, zone "
			   "Normal\n spanned 9\n start_pfn: 4000\n" },
	{ "proc/1/status",
	  "Name:\tx\nVmRSS:\t5 kB\nCpus_allowed_list:\t0-3\nMems_allowed_list:\t0-1\n" },
	{ "proc/1/numa_maps", "400000 default file=/x mapmax=2 N0=1 kernelpagesize_kB=4\n7f0000 "
			      "prefer (many):0-1 anon=9 N1=900\n" },
	{ "proc/1/cgroup", "0::/a/b\n" },
	{ "proc/1/maps", "400000-402000 r-xp 00000000 08:01 7 /bin/x\n402000-403000 rw-p 00002000 "
			 "08:01 7 /bin/x\n403000-409000 rw-p 0 00:00 0 [heap]\n" },
	{ "proc/1/task/1/stat", "1 (a) b) S 0 1 1 0 -1 4 5 6 7 8 90 10 0 0\n" },
	{ "sys/fs/cgroup/a/cpuset.cpus.effective", "0-2\n" },
	{ "proc/2/status", "VmRSS:\t5 kB\nCpus_allowed_list:\t1\nMems_allowed_list:\t0\n" },
	{ "proc/2/numa_maps", "400000 bind:0 file=/x N0=1 kernelpagesize_kB=4\n" },
	{ "proc/2/task/2/stat", "2 (x) S 3 1 1 0 -1 4 5 6 7 8 90 10 0 0\n" },
	{ "proc/2/cgroup", "0::/a.slice/b-c@d.service\n" },
	{ "proc/2/environ", "_=/bin/env" },
	{ "proc/3/cmdline", "sh -c 'numactl -m 0 -- x'" },
	{ "run/systemd/system/b-c@.service",
	  "[Service]\nExecStart=-/bin/x \\\n y\nCPUAffinity=1 3\nAllowedMemoryNodes=0\n" },
	{ "bin/x", "#!/bin/sh\nexec taskset -c 1 y $@\n" },
	{ "sys/fs/cgroup/cpuset.mems.effective", "0-1\n" },
	{ "sys/fs/cgroup/a.slice/b-c@d.service/cpuset.mems", "0\n" },
};

int LLVMFuzzerInitialize(int *argc, char ***argv);

static char *root;

static void put(const char *folder, const char *name, const void *data, size_t size)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	FILE *file;

	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = 0;
		mkdir(path, 0700);
	}
	file = xcheck(fopen(path, "w"));
	fwrite(data, 1, size, file);
	fclose(file);
}

static void restore(const char *path)
{
	for (size_t i = ARRAY_SIZE(files); i-- > 0;)
		if (!path || strcmp(path, files[i].path) == 0)
			put(root, files[i].path, files[i].text, strlen(files[i].text));
}

/* test/fuzz/run names a scratch folder, whose corpus gets a seed for each file. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *scratch = xcheck(getenv("FUZZ_SCRATCH"));

	(void)argc, (void)argv;
	setlocale(LC_CTYPE, "C.UTF-8");
	root = xasprintf("%s/root", scratch);
	restore(NULL);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		AUTO_FREE char *name = xasprintf("corpus/seed%zu", i),
			       *seed = xasprintf("?%s", files[i].text);

		*seed = (char)i;
		put(scratch, name, seed, 1 + strlen(files[i].text));
	}
	return 0;
}

static void read_hardware(void)
{
	struct traffic_plan traffic = { 0 };
	struct error error;
	struct plan plan;

	for (const struct feature *feature = this_platform.features; feature->name; feature++)
		this_platform.plan(feature->source, root, &feature->settings, &plan, &error);
	for (const char *const *source = this_platform.sources; *source; source++)
		this_platform.plan(*source, root, &(struct event_settings){ 0 }, &plan, &error);
	this_platform.plan_traffic(root, &traffic);
	vec_free(&traffic.counters);
	free(this_platform.warn(root));
	free(this_platform.describe(root));
}

/* Twice, the second time less its first line, so that mappings change. */
static void read_maps(const struct topology *topology, const char *text)
{
	struct model *model = model_new(topology, &(struct origin){ 0 });
	const struct sink sink = model_sink(model);
	struct maps maps = { 0 };

	for (int round = 0; round < 2 && text; round++, text = strchr(text, '\n')) {
		AUTO_FREE char *copy = xstrdup(text);

		maps_update(&maps, copy, 1, &sink);
		vec_each(region, &maps.regions)
			maps_announce(region, &(struct event){ .pid = 1 }, &sink);
	}
	maps_free(&maps);
	model_free(model);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct file *file = &files[size ? data[0] % ARRAY_SIZE(files) : 0];
	AUTO_FREE char *text =
		size ? xasprintf("%.*s", (int)size - 1, (const char *)data + 1) : NULL;
	struct topology topology;
	struct physmap physmap;
	struct error error;

	if (!size)
		return 0;
	put(root, file->path, data + 1, size - 1);
	if (nodes_read(&topology, root, &error) == 0) {
		physmap_read(&physmap, root, &topology);
		physmap_free(&physmap);
		read_maps(&topology, text);
		topology_free(&topology);
	}
	read_hardware();
	constraints_free(constraints_read(root, 1, size % 2 ? UINT64_MAX : 0));
	constraints_free(constraints_read_service(root, &(int){ 2 }, 1, UINT64_MAX));
	procfs_thread_runtime(root, 1, 1);
	free(text_escape(text));
	restore(file->path);
	return 0;
}
