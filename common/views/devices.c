/* Each device's node, beside the nodes of its interrupts and of the processes that use it. */
#include "common/views/views.h"

#include <math.h>

#define NAMED_USERS 8

static bool has_only(const struct idset *nodes, int node)
{
	return idset_has(nodes, node) && idset_count(nodes) == 1;
}

/* A disk has a queue for each CPU, whose interrupt is meant to go to that CPU. */
static double irqs_cross(const struct device *device)
{
	if (device->node == NO_NODE || !idset_count(&device->irq_nodes))
		return NAN;
	if (device->kind == DEVICE_NVME || device->kind == DEVICE_DISK)
		return !idset_has(&device->irq_nodes, device->node);
	return !has_only(&device->irq_nodes, device->node);
}

static bool is_nvidia(const struct device *device)
{
	return device->driver && strcmp(device->driver, "nvidia") == 0;
}

/* CUDA opens every GPU, so a process that has them all open may use any one of them. */
static bool is_doubtful_user(const struct inventory *inventory, const struct device *device,
			     int pid)
{
	return is_nvidia(device) &&
	       vec_find(other, &inventory->devices, other != device && is_nvidia(other)) &&
	       !vec_find(other, &inventory->devices,
			 is_nvidia(other) && !vec_find(user, &other->users, *user == pid));
}

static void set_users(struct table *table, struct device_row *row)
{
	const struct device *device = row->device;
	const char *names = NULL;
	AUTO_FREE struct idset nodes = { 0 };

	vec_each(pid, &device->users) {
		const struct inventory_process *user =
			inventory_find_process(table->snapshot->inventory, *pid);
		const ptrdiff_t position = pid - device->users.items;
		const bool doubtful = is_doubtful_user(table->snapshot->inventory, device, *pid);

		if (user && !doubtful)
			idset_merge(&nodes, &user->runs_on);
		if (position < NAMED_USERS)
			names = arena_printf(table->text, "%s%s%s(%d)%s", names ?: "",
					     names ? "," : "", user ? user->name : "", *pid,
					     doubtful ? "?" : "");
	}
	if (device->users.count > NAMED_USERS)
		names = arena_printf(table->text, "%s,+%zu", names,
				     device->users.count - NAMED_USERS);
	row->user_names = names ?: "none";
	row->user_nodes = table_id_list(table, &nodes);
	if (device->node != NO_NODE && (row->user_nodes || !device->users.count))
		row->users_cross = row->user_nodes && !has_only(&nodes, device->node);
}

static void add_device(struct table *table, const struct device *device)
{
	const uint64_t key = hash_text(hash_text(device->kind, device->name), device->pci ?: "");
	struct device_row *row = table_row(table, key)->payload;

	*row = (struct device_row){ .device = device,
				    .name = device->name,
				    .kind = device_kind_name(device->kind),
				    .pci = device->pci,
				    .driver = device->driver,
				    .irq_nodes = table_id_list(table, &device->irq_nodes),
				    .node = device->node == NO_NODE ? NAN : (double)device->node,
				    .irqs_cross = irqs_cross(device),
				    .users_cross = NAN };
	if (device->users_known)
		set_users(table, row);
}

static void fill(struct table *table)
{
	const struct inventory *inventory = table_inventory(table);

	if (!inventory)
		return;
	vec_each(device, &inventory->devices)
		add_device(table, device);
	if (inventory->device_problem)
		table_add_notice(table, inventory->device_problem);
	if (inventory->hidden_users)
		table_add_notice(table,
				 arena_printf(table->text,
					      "The open files of %u process%s could not be read.",
					      inventory->hidden_users,
					      inventory->hidden_users == 1 ? "" : "es"));
}

/* clang-format off */
const struct view view_devices = {
	.name = "devices",
	.has_figures = views_have_inventory,
	.slots = (const struct slot[]){
		{ COL_DEVICE }, { COL_DEVICE_KIND }, { COL_PCI, RANK_MAIN }, { COL_DRIVER, RANK_USUAL },
		{ COL_DEVICE_NODE }, { COL_IRQ_NODES }, { COL_USER_NODES, RANK_MAIN }, { COL_CROSSES },
		{ COL_IRQS_CROSS, RANK_DATA }, { COL_USERS_CROSS, RANK_DATA }, { COL_DEVICE_USERS, RANK_DATA },
		{ COL_USER_NAMES, RANK_USUAL }, { 0 } },
	.footnote = COLUMNS(COL_DRIVER, COL_USER_NAMES),
	.sort = COL_DEVICE,
	.identity = COLUMNS(COL_DEVICE),
	.needs = { SAMPLES_OPTIONAL, INVENTORY_DEVICES, .depth = DEPTH_SUMS },
	.in_captures = true,
	.payload_size = sizeof(struct device_row),
	.fill = fill,
	.title = "Devices and their nodes",
	.if_empty = "No network card, disk, GPU or accelerator was found.",
};
/* clang-format on */
