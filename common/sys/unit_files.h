/* What the files of a system unit say. systemd is not asked, so nothing here can wait for it. */
#pragma once

#include "common/util/alloc.h"

/* A zeroed one has no files. */
struct unit_files {
	const char *root;
	char *name;
	bool has_file; /* A slice need not. */
	bool transient;
	VEC(char *)
	paths; /* Its file and its drop-ins, in the order in which systemd reads them. */
};

struct unit_setting {
	char *value;	      /* All that is assigned after the last empty assignment; or NULL. */
	const char *file;     /* That has the last assignment. */
	const char *reset_in; /* The file of the last empty one; or NULL. */
};

/*
 * For the unit whose cgroup has exactly this path, such as "/system.slice/a.service". Returns
 * false, and leaves it zeroed, if that is not a cgroup of the system's manager.
 */
bool unit_files_find(struct unit_files *unit, const char *root, const char *cgroup);
void unit_files_free(struct unit_files *unit);

/* The caller frees the value. */
struct unit_setting unit_files_read(const struct unit_files *unit, const char *key);
/* As in struct binders. The caller frees it. */
char *unit_files_name_drop_in(const struct unit_files *unit);
/* Whether its files would override `systemctl set-property --runtime` for the key. */
bool unit_files_outrank_runtime(const struct unit_files *unit, const char *key);
