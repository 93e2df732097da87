/* Sees past a container's cgroup namespace, in which the other cgroups look like "/../../NAME". */
#pragma once

/*
 * Turns a path that /proc gives for cgroup v2 into one from the top of sys/fs/cgroup. It is left as
 * it is unless that folder shows more than the namespace. The caller frees the result.
 */
char *cgroup_namespace_resolve(const char *root, const char *path);
