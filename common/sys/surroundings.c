#include "common/sys/surroundings.h"

#include "common/sys/cpu_id.h"
#include "common/util/file.h"

#include <unistd.h>

/* The kernel gives its first namespaces fixed numbers. Without such namespaces there is no link. */
static bool is_nested(const char *root, const char *kind, const char *first)
{
	AUTO_FREE char *path = xasprintf("%s/proc/self/ns/%s", root, kind);
	char link[64] = "";

	return readlink(path, link, sizeof(link) - 1) > 0 && strcmp(link, first) != 0;
}

/* Only x86 has a flag for it. Elsewhere the firmware's names tell. */
static bool is_guest(const char *root)
{
	static const char *const marks[] = { "KVM", "QEMU", "Virtual", "VMware", "Compute Engine" };
	AUTO_FREE char *product = file_read("%s/sys/class/dmi/id/product_name", root);

	for (size_t i = 0; product && i < ARRAY_SIZE(marks); i++)
		if (strstr(product, marks[i]))
			return true;
	return file_exists("%s/sys/hypervisor/type", root) || cpu_identify(root).in_guest;
}

void surroundings_read(struct origin *origin, const char *root)
{
	origin->surroundings_known = true;
	origin->in_guest = is_guest(root);
	origin->contained = is_nested(root, "pid", "pid:[4026531836]") ||
			    is_nested(root, "user", "user:[4026531837]");
}
