#include "common/inventory/device_users.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define PCI_DIR "%s/sys/bus/pci/devices/%s"
#define NVIDIA_MAJOR 195
/* A partition, under RAID, under encryption, under a logical volume. */
#define DEEPEST_STACK 5

/* A device file that leads to a device. A volume can lead to several. */
struct device_file {
	mode_t type;
	dev_t number;
	struct device *device;
};

struct device_files {
	const char *root;
	VEC(struct device_file) list;
};

static void add_file(struct device_files *files, struct device *device, mode_t type, dev_t number)
{
	vec_add(&files->list, (struct device_file){ type, number, device });
	device->users_known = true;
}

/* Each sysfs folder that matches has a file "dev", which holds MAJOR:MINOR. */
static void add_folders(struct device_files *files, struct device *device, mode_t type,
			const char *folders)
{
	AUTO_FREE char *pattern = xasprintf("%s/dev", folders);
	AUTO(globfree) glob_t found = { 0 };

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_FREE char *text = file_read("%s", found.gl_pathv[i]);
		const char *colon = text ? strchr(text, ':') : NULL;

		if (colon)
			add_file(files, device, type,
				 makedev(strtoul(text, NULL, 10), strtoul(colon + 1, NULL, 10)));
	}
}

/* The disk, its partitions, and the volumes that are built on either. */
static void add_disk(struct device_files *files, struct device *device)
{
	char *levels[] = { xasprintf("%s/sys/class/block/%s", files->root, device->name),
			   xasprintf("%s/sys/class/block/%s/%s*", files->root, device->name,
				     device->name) };

	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		for (int depth = 0; depth < DEEPEST_STACK; depth++) {
			AUTO_FREE char *folders = levels[i];

			add_folders(files, device, S_IFBLK, folders);
			levels[i] = xasprintf("%s/holders/*", folders);
		}
		free(levels[i]);
	}
}

static void add_vfio_group(struct device_files *files, struct device *device)
{
	static const char *const prefixes[] = { "", "noiommu-" };
	AUTO_FREE char *link = xasprintf(PCI_DIR "/iommu_group", files->root, device->pci);
	char group[PATH_MAX] = "";

	if (readlink(link, group, sizeof(group) - 1) <= 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		AUTO_FREE char *folder = xasprintf("%s/sys/class/vfio/%s%s", files->root,
						   prefixes[i], basename(group));

		add_folders(files, device, S_IFCHR, folder);
	}
}

static void add_character_files(struct device_files *files, struct device *device)
{
	static const char *const classes[] = { "drm/*", "accel/*",    "vfio-dev/*",
					       "uio/*", "nvme/*/ng*", "infiniband_verbs/*" };
	AUTO_FREE char *nvidia =
		file_read("%s/proc/driver/nvidia/gpus/%s/information", files->root, device->pci);
	const char *minor = file_field(nvidia, "Device Minor");

	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		AUTO_FREE char *folders =
			xasprintf(PCI_DIR "/%s", files->root, device->pci, classes[i]);

		add_folders(files, device, S_IFCHR, folders);
	}
	if (minor)
		add_file(files, device, S_IFCHR, makedev(NVIDIA_MAJOR, strtoul(minor, NULL, 10)));
	if (device->driver && strstr(device->driver, "vfio"))
		add_vfio_group(files, device);
}

static void note_open_file(const struct device_files *files, int pid, const struct statx *about)
{
	const bool is_device = S_ISCHR(about->stx_mode) || S_ISBLK(about->stx_mode);
	const mode_t type = is_device ? about->stx_mode & S_IFMT : S_IFBLK;
	const dev_t number = is_device ? makedev(about->stx_rdev_major, about->stx_rdev_minor)
				       : makedev(about->stx_dev_major, about->stx_dev_minor);

	if (!is_device && !S_ISREG(about->stx_mode))
		return;
	vec_each(file, &files->list) {
		struct device *device = file->device;

		if (file->type == type && file->number == number &&
		    (!device->users.count || *vec_last(&device->users) != pid))
			vec_add(&device->users, pid);
	}
}

static void read_open_files(struct scan *scan, const struct device_files *files, int pid)
{
	AUTO_FREE char *path = xasprintf("%s/proc/%d/fd", files->root, pid);
	DIR *folder = opendir(path);
	bool hidden = !folder && errno == EACCES;

	for (const struct dirent *entry;
	     folder && scan_may_read(scan, pid) && (entry = readdir(folder));) {
		struct statx about;

		if (*entry->d_name == '.')
			continue;
		/* What is cached will do, so that a network file system is not asked. */
		if (statx(dirfd(folder), entry->d_name, AT_STATX_DONT_SYNC, STATX_TYPE, &about) ==
		    0)
			note_open_file(files, pid, &about);
		else
			hidden |= errno == EACCES;
	}
	scan->inventory->hidden_users += hidden;
	if (folder)
		closedir(folder);
}

/* To open a device is to map or allocate memory for it. */
static bool is_to_read(const struct scan *scan, const struct inventory_process *process)
{
	return !process->in_kernel && (!scan->skips_idle || process->threads.count) &&
	       !(scan->has_devices && scan_is_unchanged(scan, process)) && process->pid != getpid();
}

void device_users_find(struct scan *scan)
{
	struct device_files files = { scan->root };

	if (scan->has_devices &&
	    !vec_find(process, &scan->inventory->processes, is_to_read(scan, process)))
		return;
	vec_each(device, &scan->inventory->devices) {
		const bool named = device->name != device->pci;

		/* A run that stays on wants the users only for advice. */
		if (scan->carries && !device_uses_memory_directly(device))
			continue;
		if (named && (device->kind == DEVICE_DISK || device->kind == DEVICE_NVME))
			add_disk(&files, device);
		/* The device files of an RDMA card are not those of its network interfaces. */
		if (device->pci && (!named || device->kind != DEVICE_NIC))
			add_character_files(&files, device);
	}
	vec_each(process, &scan->inventory->processes)
		if (files.list.count && is_to_read(scan, process))
			read_open_files(scan, &files, process->pid);
	vec_each(device, &scan->inventory->devices)
		vec_sort(&device->users, compare_ints);
	vec_free(&files.list);
}
