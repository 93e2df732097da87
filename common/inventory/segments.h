/* How much of each shared segment its mappers have mapped between them. */
#pragma once

#include "common/inventory/scan.h"

/* From the footprints' shared parts. Drops those that no other process maps. */
void segments_find(struct scan *scan);
