#include "common/sys/status.h"

#include "common/util/file.h"

/* The last of the numbers on the line. A kernel without PID namespaces has no such line. */
static int inner_pid(const char *fields, int tid)
{
	const char *field = file_field(fields, "NSpid");

	for (char *end; field; field = *end == '\t' ? end + 1 : NULL)
		tid = (int)strtol(field, &end, 10);
	return tid;
}

bool status_read(struct task_status *status, const char *root, int tid)
{
	AUTO_FREE char *text = file_read_record("%s/proc/%d/status", root, tid);
	/* The first line holds the name, which could imitate any key. */
	const char *fields = text ? strchr(text, '\n') : NULL;
	/* The real id is the first of the four on its line, and the effective one the second. */
	char *ids = (char *)(file_field(fields, "Uid") ?: "");
	const unsigned int real_user = (unsigned int)strtoul(ids, &ids, 10);

	*status = (struct task_status){ .pid = (int)file_field_number(fields, "Tgid", 10),
					.parent = (int)file_field_number(fields, "PPid", 10),
					.inner_pid = inner_pid(fields, tid),
					.real_user = real_user,
					.user = (unsigned int)strtoul(ids, NULL, 10),
					.resident_bytes = file_kilobytes(fields, "VmRSS"),
					.anonymous_bytes = file_kilobytes(fields, "RssAnon"),
					.file_bytes = file_kilobytes(fields, "RssFile"),
					.shared_bytes = file_kilobytes(fields, "RssShmem"),
					.hugetlb_bytes = file_kilobytes(fields, "HugetlbPages"),
					.table_bytes = file_kilobytes(fields, "VmPTE"),
					.pinned_bytes = file_kilobytes(fields, "VmPin"),
					.locked_bytes = file_kilobytes(fields, "VmLck"),
					.capabilities = file_field_number(fields, "CapEff", 16) };
	idset_parse_start(&status->cpus_allowed, file_field(fields, "Cpus_allowed_list"));
	idset_parse_start(&status->mems_allowed, file_field(fields, "Mems_allowed_list"));
	return fields;
}

int status_read_living(struct task_status *status, const char *root, int pid)
{
	AUTO_FREE struct numbers tids = { 0 };
	int task = status_read(status, root, pid) ? pid : 0;

	if (task && !status->resident_bytes)
		file_list_numbered(&tids, "", "%s/proc/%d/task", root, pid);
	for (size_t i = 0; i < tids.list.count && task == pid; i++) {
		AUTO(status_free) struct task_status other;

		if (status_read(&other, root, (int)tids.list.items[i]) && other.resident_bytes) {
			task = (int)tids.list.items[i];
			status_free(status);
			status_read(status, root, task);
		}
	}
	return task;
}

void status_free(struct task_status *status)
{
	idset_free(&status->cpus_allowed);
	idset_free(&status->mems_allowed);
}
