#include "common/inventory/command_line.h"

#include "common/util/file.h"

#include <unistd.h>

#define MOST_BYTES 4096

/* From "-name NAME,..." or "-name guest=NAME,..."; or NULL. */
static const char *guest_name(const char *arguments, size_t size, struct arena *text)
{
	for (const char *at = arguments, *next; at < arguments + size; at = next) {
		next = at + strlen(at) + 1;
		if (next >= arguments + size ||
		    (strcmp(at, "-name") != 0 && strcmp(at, "--name") != 0))
			continue;
		next += strncmp(next, "guest=", 6) == 0 ? 6 : 0;
		return strcspn(next, ",")
			       ? arena_printf(text, "%.*s", (int)strcspn(next, ","), next)
			       : NULL;
	}
	return NULL;
}

/* libvirt and Proxmox make a scope for each guest, and name it after a number. */
static void name_guest(struct inventory_process *process, const char *name)
{
	struct process_names *names = &process->names;
	struct service *service = &names->service;
	const bool of_libvirt = names->container && strncmp(names->container, "qemu-", 5) == 0;

	if (names->container && !of_libvirt)
		return;
	names->container = name;
	if (service->kind == SERVICE_UNIT && !strstr(service->name, ".scope"))
		return;
	service->kind = SERVICE_GUEST;
	service->name = name;
}

void command_line_parse(struct inventory_process *process, char *arguments, size_t size,
			struct arena *text)
{
	const char *guest =
		process_is_qemu(process->name) ? guest_name(arguments, size, text) : NULL;

	if (guest)
		name_guest(process, guest);
	/* A program that rewrites its arguments pads them with NULs or spaces. */
	while (size && (!arguments[size - 1] || arguments[size - 1] == ' '))
		arguments[--size] = 0;
	for (size_t i = 0; i < size; i++)
		if (!arguments[i])
			arguments[i] = ' ';
	process->names.command_line = size ? arena_text(text, arguments) : NULL;
}

void command_line_read(struct inventory_process *process, const char *root, int tid,
		       struct arena *text)
{
	AUTO_CLOSE const int fd = file_open("%s/proc/%d/cmdline", root, tid);
	char arguments[MOST_BYTES + 1] = "";
	const ssize_t size = read(fd, arguments, MOST_BYTES);

	if (fd >= 0)
		command_line_parse(process, arguments, (size_t)MAX(size, 0), text);
}
