/*
 * Which service each process belongs to: its container, or else its job, or else its systemd unit.
 * Outside those, a process is one service with its parent if it was only forked from it, and with
 * its parent or a sibling if they map the same writable shared memory.
 */
#pragma once

#include "common/inventory/scan.h"

/* Sets the cgroup, service, container and pod of every process in the inventory. */
void services_find(struct scan *scan);
