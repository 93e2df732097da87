/* A process's proportional set size (Pss), in which each page is divided among all that map it. */
#pragma once

#include "common/inventory/footprint.h"

/*
 * Adds it to a known footprint. The kernel gives it for a small process, and for a large one it is
 * estimated from a spread of pages, whose mappers only CAP_SYS_ADMIN may count. Without that, the
 * private memory that a fork has left shared becomes its last shared part.
 */
void pss_measure(struct footprint *footprint, struct measured_process *process);
