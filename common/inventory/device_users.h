/* Which processes use each device: they have its device file open, or a file that is on it. */
#pragma once

#include "common/inventory/scan.h"

void device_users_find(struct scan *scan);
