# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034 # Other files of scenes set and read some of these variables.
# The scenes of bindings.bats. Each runs what advice prints, and notes what the kernel then says.

UNITS=/run/systemd/system
# Its one thread runs wherever it is allowed to, and its pages are wherever its policy says.
PLAIN_LOAD='/tmp/bin/tool-placed -m 32 -c -1'

# loads_are_ready COUNT
loads_are_ready() {
	[[ -e load.truth ]] && (($(grep -c ready load.truth) == $1))
}

load_pids() {
	awk '$1 == "pid" { print $2 }' load.truth
}

# ask FILE: for advice on the loads, with $source, until there is a verdict.
ask() {
	local seconds rate=(-s high)
	[[ $source != none ]] || rate=()
	for seconds in 2 6 18 54; do
		observe "$1" "${rate[@]}" -n 1 --interval $seconds -p tool-placed --source "$source" --view advice
		holds "$1" '"verdict":"unknown"' || return 0
	done
}

# note_kernel STAGE: appends a line for each load to kernel.truth, in the order of their CPUs.
note_kernel() {
	local pid
	while read -r pid; do
		awk -v stage="$1" -v pid="$pid" '
			/^Cpus_allowed_list/ { cpus = cpus (cpus == "" ? "" : " ") $2 }
			/^Mems_allowed_list/ { mems = $2 }
			/ file=/ && !policy { policy = $2 }
			FILENAME ~ /numa_maps/ && / (anon|dirty)=/ {
				for (i = 3; i <= NF; i++) if (split($i, pair, /[N=]/) == 3 && $i ~ /^N/) {
					pages[pair[2]] += pair[3]
					all += pair[3]
				}
			}
			END {
				printf "{\"stage\":\"%s\",\"cpus\":\"%s\",\"pid\":%d,\"mems\":\"%s\",", stage, cpus, pid, mems
				printf "\"policy\":\"%s\",\"pct\":[%d,%d,%d]}\n", policy,
					100 * pages[0] / all, 100 * pages[1] / all, 100 * pages[2] / all
			}' "/proc/$pid/task"/*/status "/proc/$pid/numa_maps"
	done < <(load_pids) | sort >>kernel.truth
}

# advised_text KEY
advised_text() {
	jq -er --arg key "$1" 'select(.view == "advice").rows[0][$key]' before
}

# execute TEXT [WORD=VALUE]...: adds the text to the file "command", and runs it with those words
# replaced. The shell is a plain one, and fails at any step that does.
execute() {
	local text=$1 pair
	echo "$text" >>./command
	for pair in "${@:2}"; do
		text=${text/"${pair%%=*}"/"${pair#*=}"}
	done
	sh -ec "$text"
}

# The numactl line with which a sentence ends.
advised_numactl() {
	advised_text lasting | sed 's/.* as: //'
}

reload() {
	[[ ! -e /run/booted ]] || systemctl daemon-reload
}

# A move frees pages that held code, and QEMU can take a minute over a program's small writes to those.
overwrite_freed_pages() {
	local node
	[[ $source != none ]] || return 0
	for node in 0 1; do
		numactl --membind=$node dd if=/dev/zero of=/dev/null bs=96M count=1 status=none
	done
}

# Asks for advice, and runs its command and its undo. Each has to outlast a daemon-reload.
run_and_undo() {
	note_kernel before
	ask before
	execute "$(advised_text command)"
	reload
	note_kernel run
	overwrite_freed_pages
	ask after
	execute "$(advised_text undo)"
	reload
	note_kernel undone
}

end_loads() {
	local pid
	for pid in $(load_pids); do
		kill "$pid"
		await test ! -e "/proc/$pid/fd/1"
	done
	: >load.truth
}

# check_restart [COUNT]
check_restart() {
	await loads_are_ready "${1:-1}"
	note_kernel restarted
	ask restarted
}

# put_lines FILE LINE...
put_lines() {
	mkdir -p "${1%/*}"
	printf '%s\n' "${@:2}" >"$1"
}

remove_units() {
	systemctl stop "$unit" shop.slice
	rm -rf {/etc/systemd/system,/run/systemd/system.control,$UNITS}/{"${unit:?}",shop.slice}{,.d}
}

# write_unit COMMAND [SETTING]...: for $unit, until the scene ends.
write_unit() {
	trap remove_units EXIT
	put_lines "$UNITS/$unit" '[Service]' "StandardOutput=append:$PWD/load.truth" "ExecStart=$1" "${@:2}"
}

# start_anew [COUNT]: as after a reboot, which forgets what was set only for the runtime.
start_anew() {
	systemctl stop "$unit" shop.slice
	rm -rf /run/systemd/system.control/* "$UNITS"/{"$unit",shop.slice}.d
	: >load.truth
	systemctl daemon-reload
	systemctl start "$unit"
	await loads_are_ready "${1:-1}"
}

# cure_unit [COUNT]
cure_unit() {
	run_and_undo
	execute "$(advised_text lasting)"
	start_anew "$@"
	check_restart "$@"
}

# The drop-in that binds it sorts very late. Its idle first thread has another affinity than the busy one.
scene_drop_in() {
	source=$1 unit=store.service watch_on=0
	write_unit "$PLAIN_LOAD" CPUAffinity=0
	put_lines /etc/systemd/system/$unit.d/override.conf '[Service]' NUMAPolicy=bind NUMAMask=0
	put_lines /etc/systemd/system/$unit.d/zzz.conf '[Service]' NUMAMask= NUMAMask=1
	start_anew
	taskset -pc 0-1 "$(pid_of load)"
	cure_unit
}

scene_exec_start() {
	source=$1 unit=store.service watch_on=0
	write_unit "/usr/bin/numactl --membind=1 -N 0 $PLAIN_LOAD"
	start_anew
	run_and_undo
	advised_numactl >>./command
	write_unit "/usr/bin/$(advised_numactl | sed "s|COMMAND|$PLAIN_LOAD|")"
	start_anew
	check_restart
}

# The unit's name needs quoting.
scene_slice() {
	source=$1 unit='a\x2db@c:d.service'
	write_unit "$PLAIN_LOAD" Slice=shop.slice
	put_lines $UNITS/shop.slice '[Slice]' AllowedCPUs=0 AllowedMemoryNodes=2
	start_anew
	cure_unit
}

# Its drop-in would undo a runtime property.
scene_overriding_cpuset() {
	source=$1 unit=store.service
	write_unit "$PLAIN_LOAD -m 128" AllowedCPUs=0
	put_lines /etc/systemd/system/$unit.d/override.conf '[Service]' AllowedMemoryNodes= AllowedMemoryNodes=1
	start_anew
	cure_unit
}

# Clean page cache fills its node, before each start.
scene_cached_node() {
	source=$1 unit=store.service watch_on=1
	reset_machine
	write_unit "$PLAIN_LOAD -m 64" CPUAffinity=0
	make_file filler 640
	numactl -m 0 cat /tmp/disk/filler >/dev/null
	start_anew
	note_kernel before
	ask before
	execute "$(advised_text lasting)"
	start_anew
	check_restart
	reset_machine
}

scene_workers() {
	source=$1 unit=store.service
	write_unit "/bin/sh -c 'taskset -c 0 $PLAIN_LOAD & taskset -c 1 $PLAIN_LOAD'" AllowedMemoryNodes=0
	start_anew 2
	cure_unit 2
}

# Threads on both nodes use one buffer, which the first thread fills.
scene_spread() {
	local load='/tmp/bin/tool-placed -m 32 -c 0 -c 1'
	source=ibs unit=store.service
	write_unit "$load" CPUAffinity=0
	start_anew
	ask before
	execute "$(advised_text lasting)"
	start_anew
	note_kernel unit
	end_loads
	taskset -c 0 sh -c "exec $load" >load.truth &
	await loads_are_ready 1
	mv before of_unit
	[[ ! ${RECORDING-} ]] || { mv before.data of_unit.data && mv before.options of_unit.options; }
	ask before
	end_loads
	execute "$(advised_text lasting)" "COMMAND=$load" >load.truth &
	await loads_are_ready 1
	note_kernel command
}

# start_cron COMMAND: Debian's own unit, with that job.
start_cron() {
	put_lines /tmp/cron.d/job "@reboot root $1 >$PWD/load.truth"
	rm -f /run/crond.reboot
	systemctl restart cron
}

# cron SOURCE [LAYOUT]
scene_cron() {
	local load="$PLAIN_LOAD${2:+ -l $2}"
	source=$1 unit=cron.service watch_on=0
	trap 'end_loads; remove_units' EXIT
	cp /lib/systemd/system/cron.service $UNITS
	put_lines $UNITS/cron.service.d/jobs.conf '[Service]' BindPaths=/tmp/cron.d:/etc/cron.d
	start_cron "numactl -m 1 -N 0 $load"
	await loads_are_ready 1
	pgrep -x tool-placed >job.pid
	run_and_undo
	end_loads
	advised_numactl >>./command
	start_cron "$(advised_numactl | sed "s|COMMAND|$load|")"
	check_restart
}

# launch COMMAND: a rank on each node.
launch() {
	# shellcheck disable=SC2086 # It is a command line.
	mpirun --allow-run-as-root -n 2 --map-by numa --bind-to numa $1 >load.truth &
	echo $! >launcher.pid
	await loads_are_ready 2
}

relaunch() {
	end_loads
	wait
	advised_numactl >>./command
	launch "$(advised_numactl | sed "s|COMMAND|$PLAIN_LOAD|")"
	check_restart 2
	# Each rank has a process group of its own, which would outlive the scene.
	end_loads
	wait
}

scene_ranks() {
	source=$1
	launch "$PLAIN_LOAD"
	cp launcher.pid first.pid
	ask healthy
	while read -r pid; do
		migratepages "$pid" 1 0
	done < <(load_pids)
	overwrite_freed_pages
	run_and_undo
	relaunch
}

scene_bound_ranks() {
	source=$1
	launch "numactl --membind=0 $PLAIN_LOAD"
	run_and_undo
	relaunch
}

# With two CPUs on each node, three threads read a part each.
scene_narrow_cpuset() {
	local group=/sys/fs/cgroup/narrow load='tool-placed -m 96 -k parts -c 0 -c 1 -c 1'
	source=$1
	echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $group
	echo 1-3 >$group/cpuset.cpus
	echo 0 >$group/cpuset.mems
	(echo $BASHPID >$group/cgroup.procs && exec $load) >load.truth &
	await loads_are_ready 1
	run_and_undo
	end_loads
	(
		echo $BASHPID >$group/cgroup.procs
		execute "$(advised_text lasting)" 'COMMAND=tool-placed -m 32 -c -1'
	) >load.truth &
	await loads_are_ready 1
	note_kernel restarted
}

configure_podman() {
	export CONTAINERS_CONF=/tmp/containers.conf CONTAINERS_STORAGE_CONF=/tmp/storage.conf
	put_lines $CONTAINERS_STORAGE_CONF '[storage]' 'driver = "vfs"' 'runroot = "/run/containers/storage"' \
		'graphroot = "/var/lib/containers/storage"'
	put_lines $CONTAINERS_CONF '[engine]' 'runtime = "runc"' 'cgroup_manager = "cgroupfs"' \
		'events_logger = "none"' '[network]' 'network_backend = "cni"' 'network_config_dir = "/tmp/cni"'
	mount -t tmpfs storage /var/lib
}

make_image() {
	configure_podman
	# shellcheck disable=SC2046 # They are paths.
	tar -chf /tmp/image.tar /tmp/bin/tool-placed $(ldd /tmp/bin/tool-placed | grep -o '/[^ ]*')
	podman import /tmp/image.tar load
}

scene_podman() {
	local options='--name store --network none --ulimit nofile=1024:1024 --ulimit nproc=1024:1024'
	source=$1
	options+=' --pid host --log-driver none --pull never --cpuset-cpus=0 --cpuset-mems=1'
	make_image
	# shellcheck disable=SC2086 # They are command lines.
	podman run $options localhost/load $PLAIN_LOAD >load.truth &
	await loads_are_ready 1
	run_and_undo
	end_loads
	wait
	podman rm store
	execute "$(advised_text lasting)" "OPTIONS=$options" "IMAGE=localhost/load $PLAIN_LOAD" >load.truth &
	await loads_are_ready 1
	end_loads
	wait
	podman start -a store >load.truth &
	check_restart
	end_loads
	wait
	umount -l /var/lib
}
