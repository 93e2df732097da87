/* The machine's network cards, disks, GPUs and accelerators, as libhwloc finds them. */
#pragma once

#include "common/model/inventory.h"
#include "common/model/topology.h"

/*
 * Adds them to the inventory, with their nodes and those of their interrupts, from the sys/ and
 * proc/ under `root`. For a root other than "" it sets the environment, so no other thread may be
 * running.
 */
void devices_find(struct inventory *inventory, const char *root, const struct topology *topology);
/*
 * Keeps libhwloc from loading its plugins, which are of no use here. It changes the environment, so
 * call it after a command has been forked, and before the scans begin.
 */
void devices_prepare(void);
