/* What keeps a service well placed, in each form, with names that others chose. */
#include "common/advice/shell.h"
#include "test/unit/unit.h"

#define NAME "-a'$(b)"
#define QUOTED "'-a'\\''$(b)'"

static const struct {
	enum service_kind kind;
	const char *name, *cgroup, *wanted;
} forms[] = {
	{ SERVICE_TREE, NAME, "/", "numactl --cpunodebind=1 --preferred=1 COMMAND" },
	{ SERVICE_UNIT, NAME ".service", "/user.slice/x.service",
	  "numactl --cpunodebind=1 --preferred=1 COMMAND" },
	{ SERVICE_UNIT, NAME ".service", "/system.slice/x.service",
	  "mkdir -p '/etc/systemd/system/-a'\\''$(b).service.d' && printf '%s\\n' '[Service]' "
	  "NUMAPolicy=preferred NUMAMask= NUMAMask=1 CPUAffinity= CPUAffinity=2-3 "
	  ">'/etc/systemd/system/-a'\\''$(b).service.d'/numatop.conf && systemctl daemon-reload" },
	{ SERVICE_CONTAINER, NAME, "/system.slice/docker-1.scope",
	  "docker update --cpuset-cpus=2-3 --cpuset-mems=1 -- " QUOTED },
	{ SERVICE_CONTAINER, NAME, "/machine.slice/libpod-1.scope",
	  "podman update --cpuset-cpus=2-3 --cpuset-mems=1 -- " QUOTED },
	{ SERVICE_CONTAINER, NAME, "/kubepods.slice/docker-1.scope",
	  "topologyManagerPolicy: single-numa-node" },
	{ SERVICE_GUEST, NAME, "/machine.slice/machine-qemu.scope",
	  "virsh numatune --domain " QUOTED " --config --mode preferred --nodeset 1 && "
	  "virsh emulatorpin --domain " QUOTED " --config --cpulist 2-3 && "
	  "virsh vcpupin --domain " QUOTED " --config --vcpu 0 --cpulist 2-3" },
};

TEST_EACH(the_form_fits_the_service_and_its_name_stays_text, forms)
{
	struct inventory_thread threads[] = { { 7 }, { 8, .is_vcpu = true } };
	const struct inventory_process process = { .threads = { threads, 2 } }, *entry = &process;
	const struct workload workload = { .service = { forms[_i].kind, .name = forms[_i].name },
					   .busiest = &(
						   struct snap_task){ .cgroup = forms[_i].cgroup },
					   .entries = { &entry, 1 } };
	struct start_settings settings = { START_PREFERRED, .fits = true };
	AUTO_FREE char *line = NULL;

	idset_parse_list(&settings.nodes, "1");
	idset_parse_list(&settings.cpus, "2-3");
	line = shell_lasting(&workload, &settings);
	assert_has(line, forms[_i].wanted);
	idset_free(&settings.nodes);
	idset_free(&settings.cpus);
}
