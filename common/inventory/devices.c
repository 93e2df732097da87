#include "common/inventory/devices.h"

#include "common/util/file.h"

#include <errno.h>
#include <fnmatch.h>
#include <hwloc.h>
#include <limits.h>

#define PCI_DIR "%s/sys/bus/pci/devices/%s"

enum pci_class {
	PCI_STORAGE = 0x01,
	PCI_NETWORK = 0x02,
	PCI_DISPLAY = 0x03,
	PCI_ACCELERATOR = 0x12,
	/* With their subclass. */
	PCI_NVME = 0x0108,
	PCI_INFINIBAND_NETWORK = 0x0207,
	PCI_COPROCESSOR = 0x0b40,
	PCI_INFINIBAND = 0x0c06,
};

struct device_search {
	struct inventory *inventory;
	const char *root;
	const struct topology *topology;
};

/*
 * An interrupt that is not in use has no effective CPU, and an old kernel has no list of them.
 * After a change of affinity, the old CPU stays effective until the interrupt next fires.
 */
static struct idset irq_cpus(const char *root, long irq)
{
	AUTO_FREE char *effective = file_read("%s/proc/irq/%ld/effective_affinity_list", root, irq);
	AUTO_FREE char *list = file_read("%s/proc/irq/%ld/smp_affinity_list", root, irq);
	AUTO_FREE struct idset allowed = { 0 };
	struct idset cpus = { 0 };

	idset_parse_start(&cpus, effective);
	idset_parse_start(&allowed, list);
	if (list &&
	    (!effective || (idset_count(&cpus) && !idset_has(&allowed, idset_next(&cpus, 0))))) {
		idset_free(&cpus);
		idset_merge(&cpus, &allowed);
	}
	return cpus;
}

static void read_pci(const struct device_search *search, struct device *device)
{
	AUTO_FREE char *link = xasprintf(PCI_DIR "/driver", search->root, device->pci);
	AUTO_FREE struct numbers irqs = { 0 };
	char driver[PATH_MAX] = "";

	if (readlink(link, driver, sizeof(driver) - 1) > 0)
		device->driver = arena_text(&search->inventory->text, basename(driver));
	file_list_numbered(&irqs, "", PCI_DIR "/msi_irqs", search->root, device->pci);
	if (!irqs.list.count && device->driver)
		file_read_numbers(&irqs, PCI_DIR "/irq", search->root, device->pci);
	vec_each(irq, &irqs.list) {
		AUTO_FREE struct idset cpus = irq_cpus(search->root, *irq);

		idset_each(cpu, &cpus) {
			const int node = topology_find_cpu(search->topology, cpu);

			if (*irq > 0 && node != NO_NODE)
				idset_add(&device->irq_nodes,
					  search->topology->nodes.items[node].id);
		}
	}
}

/* hwloc attaches a device that has no node to some CPUs all the same, so the kernel is asked. */
static int read_node(const struct device_search *search, const struct device *device)
{
	const char *root = search->root;
	const long long node =
		device->pci ? file_number(NO_NODE, PCI_DIR "/numa_node", root, device->pci)
			    : file_number(NO_NODE, "%s/sys/class/block/%s/device/numa_node", root,
					  device->name);

	return node >= 0 && node < IDSET_LIMIT ? (int)node : NO_NODE;
}

/* With NVMe multipath, the device has a hidden nvme0c1n2, which is one way to the disk nvme0n2. */
static const char *visible_name(const char *name, struct arena *text)
{
	if (fnmatch("nvme[0-9]*c[0-9]*n[0-9]*", name, 0) != 0)
		return arena_text(text, name);
	return arena_printf(text, "%.*s%s", (int)strcspn(name, "c"), name, strrchr(name, 'n'));
}

/* `pci` or `name` may be NULL. */
static void add_device(const struct device_search *search, enum device_kind kind, hwloc_obj_t pci,
		       const char *name)
{
	struct arena *text = &search->inventory->text;
	struct device device = { .kind = kind };

	if (pci) {
		const struct hwloc_pcidev_attr_s *at = &pci->attr->pcidev;

		device.pci = arena_printf(text, "%04x:%02x:%02x.%x", at->domain, at->bus, at->dev,
					  at->func);
		read_pci(search, &device);
	}
	device.name = name ? visible_name(name, text) : device.pci;
	device.node = read_node(search, &device);
	vec_add(&search->inventory->devices, device);
}

/* DEVICE_KINDS for one that is of no interest. */
static enum device_kind kind_of_class(unsigned int class)
{
	if (class == PCI_NVME)
		return DEVICE_NVME;
	if (class == PCI_INFINIBAND || class == PCI_INFINIBAND_NETWORK)
		return DEVICE_INFINIBAND;
	if (class == PCI_COPROCESSOR || class >> 8 == PCI_ACCELERATOR)
		return DEVICE_ACCELERATOR;
	if (class >> 8 == PCI_NETWORK)
		return DEVICE_NIC;
	if (class >> 8 == PCI_STORAGE)
		return DEVICE_DISK;
	return class >> 8 == PCI_DISPLAY ? DEVICE_GPU : DEVICE_KINDS;
}

static enum device_kind kind_of_os_device(hwloc_obj_t object)
{
	switch (object->attr->osdev.type) {
	case HWLOC_OBJ_OSDEV_BLOCK:
		/* A dax device is memory, and no block device. */
		if (strncmp(object->name, "dax", 3) == 0)
			return DEVICE_KINDS;
		return strncmp(object->name, "nvme", 4) == 0 ? DEVICE_NVME : DEVICE_DISK;
	case HWLOC_OBJ_OSDEV_NETWORK:
		return DEVICE_NIC;
	case HWLOC_OBJ_OSDEV_OPENFABRICS:
		return DEVICE_INFINIBAND;
	default:
		return DEVICE_KINDS;
	}
}

/* One with no interface or disk that we can see: a GPU, or a card in another network namespace. */
static void add_bare_device(const struct device_search *search, hwloc_obj_t pci)
{
	const enum device_kind kind = kind_of_class(pci->attr->pcidev.class_id);
	AUTO_FREE struct numbers cards = { 0 };
	struct device *device;

	if (kind == DEVICE_KINDS)
		return;
	add_device(search, kind, pci, NULL);
	device = vec_last(&search->inventory->devices);
	file_list_numbered(&cards, "card", PCI_DIR "/drm", search->root, device->pci);
	if (cards.list.count)
		device->name =
			arena_printf(&search->inventory->text, "card%ld", cards.list.items[0]);
	/* Most machines have a disk controller with nothing on it. A guest or a process can take
	 * one. */
	if (kind == DEVICE_DISK && !(device->driver && (strstr(device->driver, "vfio") ||
							strstr(device->driver, "uio")))) {
		idset_free(&device->irq_nodes);
		search->inventory->devices.count--;
	}
}

static void add_devices(const struct device_search *search, hwloc_topology_t machine)
{
	for (hwloc_obj_t os = NULL; (os = hwloc_get_next_osdev(machine, os));) {
		hwloc_obj_t pci = os->parent->type == HWLOC_OBJ_PCI_DEVICE ? os->parent : NULL;

		if (!os->name || kind_of_os_device(os) == DEVICE_KINDS)
			continue;
		add_device(search, kind_of_os_device(os), pci, os->name);
		if (pci)
			pci->userdata = os;
	}
	for (hwloc_obj_t pci = NULL; (pci = hwloc_get_next_pcidev(machine, pci));)
		if (!pci->userdata)
			add_bare_device(search, pci);
}

/* Returns 0 or a negative errno. */
static int load(hwloc_topology_t machine)
{
	/* These would move us to every CPU, or wake up GPUs and talk to their drivers. */
	static const char *const unwanted[] = { "x86",	"pci",	"opencl", "gl",
						"cuda", "nvml", "rsmi",	  "levelzero" };

	for (size_t i = 0; i < ARRAY_SIZE(unwanted); i++)
		hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
					      unwanted[i]);
	hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
	hwloc_topology_set_all_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_NONE);
	hwloc_topology_set_io_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
	return hwloc_topology_load(machine) ? -errno : 0;
}

void devices_prepare(void)
{
	setenv("HWLOC_PLUGINS_PATH", "/dev/null", true);
}

void devices_find(struct inventory *inventory, const char *root, const struct topology *topology)
{
	hwloc_topology_t machine;
	int status;

	if (*root) {
		setenv("HWLOC_FSROOT", root, true);
		setenv("HWLOC_HIDE_ERRORS", "2", true);
	}
	status = hwloc_topology_init(&machine) ? -errno : 0;
	if (status == 0) {
		status = load(machine);
		if (status == 0)
			add_devices(&(struct device_search){ inventory, root, topology }, machine);
		hwloc_topology_destroy(machine);
	}
	if (status)
		inventory->device_problem =
			arena_printf(&inventory->text, "libhwloc cannot read the machine. %s.",
				     strerror(-status));
}
