# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034 # Other files of scenes set and read some of these variables.
# The scenes of health.bats. Most need --devices, for a disk.

# [via=PREFIX] examine FILE SOURCE [NUMATOP OPTION]...: the first interval that more time would not change.
examine() {
	local seconds rate=(-s high)
	[[ $2 != none ]] || rate=()
	for seconds in 2.5 10 30; do
		prepare_run "$1" "${rate[@]}" -n 1 --interval "$seconds" --source "$2" --view advice "${@:3}"
		# shellcheck disable=SC2086 # The prefix is a command line.
		${via-} "${watch[@]}" >"$1"
		holds "$1" '"verdict":"unknown".*"reason":"too-' || return 0
	done
}

# carry_out FILE KEY: runs what the first row has under that key.
carry_out() {
	take_line "$@"
	bash "$2.truth"
}

# take_line FILE KEY: keeps the line for a replay to be compared with.
take_line() {
	jq -er --arg key "$2" '.rows[0][$key]' "$1" | tee -a ./command >"$2.truth"
}

# Prints the prefix with which KEEP restarts a service.
restart_prefix() {
	take_line before lasting
	sed 's/.* as: //; s/ COMMAND.*//' lasting.truth
}

# note_rise FILE COUNTER: appends how much a line of /proc/vmstat rose in a second.
note_rise() {
	local before
	holds /proc/vmstat "$2 ([0-9]+)"
	before=${BASH_REMATCH[1]}
	pause 1
	holds /proc/vmstat "$2 ([0-9]+)"
	echo $((BASH_REMATCH[1] - before)) >>"$1"
}

# rises COUNTER PAGES: by more than so many in a second.
rises() {
	: >/tmp/rise
	note_rise /tmp/rise "$1"
	(($(</tmp/rise) > $2))
}

rests() {
	! rises "$1" 12
}

# note_rest FILE COUNTER: as note_rise, once what was left over has been worked off.
note_rest() {
	await rests "$2"
	cat /tmp/rise >>"$1"
}

free_mib() {
	holds "/sys/devices/system/node/node$1/meminfo" 'MemFree: +([0-9]+)'
	echo $((BASH_REMATCH[1] / 1024))
}

# Each scene begins with the settings of a fresh guest, and with no cache.
reset_machine() {
	echo 0 >/proc/sys/vm/zone_reclaim_mode
	tune numa_balancing 0
	swapoff /dev/nvme0n1 2>/dev/null || true
	umount /tmp/disk 2>/dev/null || true
	echo 1 >/proc/sys/vm/drop_caches
}

# make_file NAME MIB: it is all holes, so to read it fills the cache with clean pages quickly.
make_file() {
	if [[ ! -d /tmp/disk/lost+found ]]; then
		mkdir -p /tmp/disk
		mke2fs -qF -b 4096 -E nodiscard /dev/nvme0n1
		mount -t ext2 /dev/nvme0n1 /tmp/disk
	fi
	truncate -s "$2M" "/tmp/disk/$1"
}

# [via=PREFIX] start_reader NAME MIB: reads a file of that size over and over. Waits for one pass.
start_reader() {
	make_file "$1" "$2"
	# shellcheck disable=SC2086,SC2016 # The prefix is a command line, and the rest is Perl.
	${via-} perl -e '$| = 1; print "pid $$\n"; open(my $file, "<", shift) or die;
		for (my $pass = 0; ; sysseek($file, 0, 0)) {
			1 while sysread($file, my $data, 1 << 18);
			print "ready\n" unless $pass++;
		}' "/tmp/disk/$1" >"$1.truth" &
	echo $! >"$1.job"
	await holds "$1.truth" ready
}

# in_cpuset COMMAND...: with the memory of node 0 alone.
in_cpuset() {
	echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p /sys/fs/cgroup/bound
	echo 0 >/sys/fs/cgroup/bound/cpuset.mems
	join_cgroup bound "$BASHPID"
	exec "$@"
}

start_swap() {
	mkswap -q /dev/nvme0n1
	swapon /dev/nvme0n1
}

# swapping SOURCE: a cpuset keeps a load on a node that is a little too small for it.
scene_swapping() {
	local size
	reset_machine
	start_swap
	watch_on=1
	size=$(($(free_mib 0) + 40))
	via=in_cpuset start_placed load -c 0 -m "$size"
	await rises pswpin 256
	examine before "$1"
	note_rise swapped.truth pswpin
	carry_out before command
	note_rest swapped.truth pswpin
	examine after "$1" -p "$(pid_of load)"
	stop_load load
	carry_out before undo
	cat /sys/fs/cgroup/bound/cpuset.mems >mems.truth
	take_line before lasting
	via=as_kept start_placed restarted -c 0 -m "$size"
	note_rest kept.truth pswpin
}

# as_kept COMMAND...: in the same cpuset, by the whole line of KEEP.
as_kept() {
	join_cgroup bound "$BASHPID"
	exec bash -c "$(sed 's/COMMAND/"$@"/' lasting.truth)" bash "$@"
}

# The same load fits, and the whole machine is watched.
scene_fitting() {
	reset_machine
	start_swap
	watch_on=1
	via=in_cpuset start_placed load -c 0 -m 64
	examine report "$1"
}

# rereading SOURCE: a policy keeps a reader on a node that cannot cache its file.
scene_rereading() {
	local size
	reset_machine
	size=$(($(free_mib 0) + 48))
	watch_on=1
	via='numactl -N 0 -m 0' start_reader reader "$size"
	examine before "$1" -p "$(pid_of reader)"
	note_rise reread.truth workingset_refault_file
	kill "$(pid_of reader)"
	via="taskset -c 0 $(restart_prefix)" start_reader restarted "$size"
	note_rise reread.truth workingset_refault_file
}

# Every node is full of clean cache, which a reader keeps turning over.
scene_turnover() {
	reset_machine
	make_file other 512
	numactl -m 1 cat /tmp/disk/other >/dev/null
	via='numactl -N 0 -m 0' start_reader reader 512
	watch_on=1
	examine report ibs -p "$(pid_of reader)"
	note_rise reread.truth workingset_refault_file
}

# try_setting FILE: runs UNDO, and then KEEP as a boot would. Notes the setting after RUN and each.
try_setting() {
	cat "$1" >setting.truth
	carry_out before undo
	cat "$1" >>setting.truth
	mount -t tmpfs empty /etc/sysctl.d
	mount -t tmpfs empty /etc/tmpfiles.d
	echo "${1#/proc/sys/} = 1" >/etc/sysctl.d/99-sysctl.conf
	carry_out before lasting
	if [[ $1 == /proc/* ]]; then
		/lib/systemd/systemd-sysctl --prefix "${1#/proc/sys}"
	else
		boot_ksm
	fi
	cat "$1" >>setting.truth
	umount /etc/sysctl.d /etc/tmpfiles.d
}

# zone_reclaim SOURCE MIB: the file is that much larger than the node's free memory.
scene_zone_reclaim() {
	reset_machine
	echo 1 >/proc/sys/vm/zone_reclaim_mode
	watch_on=1
	via='taskset -c 0' start_reader reader $(($(free_mib 0) + $2))
	examine before "$1" -p "$(pid_of reader)"
	note_rise reclaimed.truth pgsteal_direct
	(($2 > 0)) || return 0
	carry_out before command
	note_rise reclaimed.truth pgsteal_direct
	try_setting /proc/sys/vm/zone_reclaim_mode
}

scene_checked_reclaim() {
	reset_machine
	echo 1 >/proc/sys/vm/zone_reclaim_mode
	via='taskset -c 0' start_reader reader $(($(free_mib 0) + 48))
	attempt before numatop --check --source none --format json
	note_rise reclaimed.truth pgsteal_direct
	carry_out before.out command
	note_rest reclaimed.truth pgsteal_direct
	attempt after numatop --check --source none --format json
}

# needless_balancing SOURCE: the kernel scans a new process most often, so each try has a new one.
scene_needless_balancing() {
	reset_machine
	watch_on=1
	tune numa_balancing 1
	await sees_balancing "$1"
	carry_out before command
	note_rest faults.truth numa_hint_faults
	examine after "$1" -p "$(pid_of load)"
	try_setting /proc/sys/kernel/numa_balancing
}

sees_balancing() {
	[[ ! -e load.job ]] || stop_load load
	rm -f load.truth faults.truth
	start_placed load -f 0 -c 0 -m 160
	holds /proc/vmstat 'numa_hint_faults ([0-9]+)'
	local first=${BASH_REMATCH[1]}
	observe before -n 1 --interval 5 --source "$1" --view advice
	holds /proc/vmstat 'numa_hint_faults ([0-9]+)'
	echo $((BASH_REMATCH[1] - first)) >faults.truth
	holds before '"verdict":"findings"'
}

# queueing SOURCE: two loads share the one CPU of node 0.
scene_queueing() {
	local pids
	reset_machine
	via='taskset -c 0' start_placed small -c 0 -m 32
	via='taskset -c 0' start_placed large -c 0 -m 64
	pids=$(pid_of small),$(pid_of large)
	watch_on=0
	examine before "$1" -p "$pids"
	carry_out before command
	placement small
	affinities moved.truth "$(pid_of small)"
	examine after "$1" -p "$pids"
	carry_out before undo
	placement small
	affinities undone.truth "$(pid_of small)"
	stop_load small
	via=$(restart_prefix) start_placed restarted -m 32
	placement restarted
	affinities restarted.stat "$(pid_of restarted)"
}

KSM=/sys/kernel/mm/ksm

# A process stays mergeable across exec.
mergeable() {
	exec perl -e 'my ($prctl, $merge) = (157, 67); syscall($prctl, $merge, 1, 0, 0, 0) == 0 or die; exec @ARGV' "$@"
}

has_merged() {
	(($(<$KSM/pages_sharing) >= $1))
}

boot_ksm() {
	echo 2 >$KSM/run
	systemd-tmpfiles --create --prefix $KSM
}

# ksm SOURCE: two loads on two nodes have the same 24 MiB.
scene_ksm() {
	local pids scans
	reset_machine
	via=mergeable start_placed first -f 0 -c 0 -m 24 -k cached
	via=mergeable start_placed second -f 1 -c 1 -m 24 -k cached
	pids=$(pid_of first),$(pid_of second)
	echo 2000 >$KSM/pages_to_scan
	echo 1 >$KSM/run
	await has_merged 6100
	echo 100 >$KSM/pages_to_scan
	placement first
	placement second
	examine before "$1" -p "$pids"
	carry_out before command
	echo 2000 >$KSM/pages_to_scan
	scans=$(<$KSM/full_scans)
	await has_scanned $((scans + 3))
	echo 100 >$KSM/pages_to_scan
	placement first
	placement second
	examine after "$1" -p "$pids"
	try_setting $KSM/merge_across_nodes
}

has_scanned() {
	(($(<$KSM/full_scans) >= $1))
}

fill_with_cache() {
	make_file filler 384
	numactl -m 0 cat /tmp/disk/filler >/dev/null
}

# cache_fills SOURCE: the load has no policy, so it goes to the node that has free memory.
scene_cache_fills() {
	reset_machine
	watch_on=1
	fill_with_cache
	via='taskset -c 0' start_placed load -c 0 -m 64
	placement load
	examine before "$1" -p "$(pid_of load)"
	carry_out before command
	placement load
	stop_load load
	fill_with_cache
	via=$(restart_prefix) start_placed restarted -c 0 -m 64
	placement restarted
	examine after "$1" -p "$(pid_of restarted)"
}

# A misplaced load, as those see it who cannot.
scene_hidden() {
	local nobody='setpriv --reuid nobody --regid nogroup --clear-groups'
	reset_machine
	start_placed load -f 1 -c 0 -m 32
	chmod 777 .
	watch_on=1
	via=$nobody glance nobody auto
	via=$nobody glance nobody_none none
	via=$nobody glance by_cgroup none --cgroup /
	via='unshare -pf --mount-proc' glance contained ibs
	via='unshare -r' glance mapped none
	mount -o remount,hidepid=2 /proc
	via=$nobody glance hidepid auto
	mount -o remount,hidepid=0 /proc
	glance root none
}

# [via=PREFIX] glance FILE SOURCE [NUMATOP OPTION]...
glance() {
	prepare_run "$1" -n 1 --interval 1 --source "$2" --view advice "${@:3}"
	# shellcheck disable=SC2086 # The prefix is a command line.
	${via-} "${watch[@]}" >"$1"
}

scene_one_node() {
	start_placed load -c 0 -m 16
	glance report timer
}
