/* Requests to the system's service manager. Each waits for its answer, and takes root. */
#pragma once

#include "common/util/error.h"
#include "common/util/idset.h"

/* As `systemctl set-property --runtime UNIT AllowedMemoryNodes=NODES`. */
int systemd_allow_nodes(const char *unit, const struct idset *nodes, struct error *error);
/* As `systemctl daemon-reload`. */
int systemd_reload(struct error *error);
