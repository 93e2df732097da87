#include "common/advice/forms.h"

/* Each "@" is a blank. The test reads this table, so a row is one line. */
/* clang-format off */
static const char *const forms[] = {
	[FORM_PIN_PROCESS] = "taskset -apc @ @",
	[FORM_PIN_THREAD] = "taskset -pc @ @",
	[FORM_MOVE_PAGES] = "migratepages @ @ @",
	/* Among several, a task that has ended meanwhile is no failure. */
	[FORM_FOR_EACH] = "for p in @; do test ! -d /proc/$p || @; done",
	[FORM_EACH_TASK] = "$p",
	[FORM_PROGRAM] = "numatop",
	[FORM_MIGRATE] = "@ --migrate -p @ -t @ >/dev/null",
	[FORM_MIGRATE_INTERLEAVE] = "@ --migrate --interleave -p @ -t @ >/dev/null",
	[FORM_MIGRATE_FORCE] = "@ --migrate --force -p @ -t @ >/dev/null",
	[FORM_APPLY] = "@ --apply -p @",
	[FORM_UNDO] = "@ --undo -p @",
	[FORM_SHOW] = "@ -b -n 1 -p @ --view @",

	[FORM_WRITE] = "echo @ >@",
	[FORM_CPUSET_FILE] = "@/cpuset.mems",
	[FORM_SET_PROPERTY] = "systemctl set-property --runtime -- @ AllowedMemoryNodes=@",
	[FORM_SYSCTLS] = "/proc/sys/",
	/* The name sorts after the numbered files, among which is the link to /etc/sysctl.conf. */
	[FORM_BOOT_SYSCTL] = "echo '@ = @' >/etc/sysctl.d/zz-numatop-@.conf",
	[FORM_BOOT_SYSFS] = "echo 'w @ - - - - @' >/etc/tmpfiles.d/numatop-@.conf",

	[FORM_DROP_IN] = "mkdir -p @ && printf '%s\\n' @ >@/@ && systemctl daemon-reload",
	[FORM_DROP_IN_FOLDER] = "/etc/systemd/system/@.d",
	[FORM_RUNTIME_FOLDER] = "/run/systemd/system/@.d",
	[FORM_START_FILE] = "@.conf",
	[FORM_NODES_FILE] = "@-cpuset.conf",
	[FORM_RUNTIME_FILE] = "@-cpuset-now.conf",
	[FORM_SERVICE] = "'[Service]' @",
	[FORM_SLICE] = "'[Slice]' @",
	/* A list adds to what earlier files have set, unless an empty value comes first. */
	[FORM_UNIT_PREFERRED] = "NUMAPolicy=preferred NUMAMask= NUMAMask=@",
	[FORM_UNIT_BOUND] = "NUMAPolicy=bind NUMAMask= NUMAMask=@",
	[FORM_UNIT_INTERLEAVED] = "NUMAPolicy=interleave NUMAMask= NUMAMask=@",
	[FORM_UNIT_LOCAL] = "NUMAPolicy=local NUMAMask=",
	[FORM_UNIT_CPUS] = "@ CPUAffinity= CPUAffinity=@",
	[FORM_UNIT_MORE_NODES] = "AllowedMemoryNodes=@",
	[FORM_UNIT_NODES] = "AllowedMemoryNodes= AllowedMemoryNodes=@",

	[FORM_NUMACTL] = "numactl @ COMMAND",
	[FORM_NUMACTL_CPUS] = "--cpunodebind=@ @",
	[FORM_NUMACTL_PREFERRED] = "--preferred=@",
	[FORM_NUMACTL_BOUND] = "--membind=@",
	[FORM_NUMACTL_INTERLEAVED] = "--interleave=@",
	[FORM_NUMACTL_LOCAL] = "--localalloc",

	[FORM_PODMAN] = "podman run OPTIONS @ IMAGE",
	[FORM_ENGINE_CPUS] = "--cpuset-cpus=@",
	[FORM_ENGINE_NODES] = "--cpuset-mems=@",
};
/* clang-format on */

const char *form_fill(struct arena *arena, enum form form, const char *const *words)
{
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);
	AUTO_FREE char *text = NULL;

	for (const char *at = forms[form]; *at; at++) {
		if (*at == '@')
			fputs(*words++, out);
		else
			fputc(*at, out);
	}
	text = membuf_close(&buffer);
	return arena_text(arena, text);
}
