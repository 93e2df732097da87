/* A process's arguments, and the name that they give to a virtual machine. */
#pragma once

#include "common/model/inventory.h"

/*
 * Sets the command line, from the first page of the arguments. If the process is a QEMU, its
 * service becomes the guest, unless that is a container or a unit of its own. Reading takes the
 * mmap lock for a moment.
 */
void command_line_read(struct inventory_process *process, const char *root, int tid,
		       struct arena *text);
/* The same for arguments that each end with a NUL, as does the byte after them. */
void command_line_parse(struct inventory_process *process, char *arguments, size_t size,
			struct arena *text);
