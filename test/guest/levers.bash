# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034 # Other files of scenes set and read some of these variables.
# The scenes of levers.bats, on three nodes with a CPU each. tool-step acts, and --undo restores.

# note_seen STAGE VALUE...: appends a line to the file "seen".
note_seen() {
	echo "$*" >>seen
}

# status_of KEY TID...: prints that field of each.
status_of() {
	local tid
	for tid in "${@:2}"; do
		holds "/proc/$tid/status" "$1:"$'\t([^\n]+)'
		echo -n "${BASH_REMATCH[1]} "
	done
}

# note_masks STAGE: of the load's tasks, in the order of their birth.
note_masks() {
	local tid tids=()
	while read -r _ tid; do
		tids+=("$tid")
	done <load.truth
	note_seen "$1" "$(status_of Cpus_allowed_list "${tids[@]}")"
}

# make_cpuset NAME CPUS NODES: sets `group`.
make_cpuset() {
	group=/sys/fs/cgroup/$1
	echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
	mkdir "$group"
	echo "$2" >"$group/cpuset.cpus"
	echo "$3" >"$group/cpuset.mems"
}

in_group() {
	echo "$BASHPID" >"$group/cgroup.procs"
	exec "$@"
}

start_breeder() {
	in_group python3 -IS "$CHECKOUT/test/guest/breed.py" >load.truth &
	await holds load.truth $'thread ([0-9]+)\n'
	second=${BASH_REMATCH[1]}
}

breed() {
	kill -USR1 "$(pid_of load)"
	await holds load.truth $'child [0-9]+\n'
}

# Its first thread has what the cpuset allows, and its second a mask of its own.
scene_masks() {
	make_cpuset masks 0-1 0-2
	start_breeder
	taskset -pc 1 "$second"
	tool-step "$(pid_of load)" pin 0 >step
	breed
	note_masks pinned
	attempt dry numatop --undo --dry-run
	note_masks dry
	attempt undo numatop --undo -p "$(pid_of load)"
	note_masks undone
	echo 0-2 >"$group/cpuset.cpus"
	note_masks grown

	tool-step "$(pid_of load)" pin-thread "$second" 2 >step
	note_masks thread
	numatop --undo
	note_masks thread_undone

	tool-step "$(pid_of load)" pin 0 >step
	taskset -pc 2 "$second"
	attempt foreign numatop --undo
	note_masks foreign
}

# note_nodes STAGE: what the load may use, and the percentage of its buffer that is on node 0.
note_nodes() {
	placement load
	holds load.truth $'placement ([0-9]+)[^\n]*\n$'
	note_seen "$1" "${BASH_REMATCH[1]}" "$(status_of Mems_allowed_list "$(pid_of load)")"
}

# Its name is not UTF-8. The load is on node 2, where the kernel would not put it on narrowing.
scene_cpuset_file() {
	make_cpuset $'caf\xe9 100%' 0 1-2
	via=in_group start_placed load -m 8 -f 2
	tool-step "$(pid_of load)" widen 0 move 1-2 0 >step
	note_nodes moved
	numatop --undo
	note_nodes undone
	note_seen homes "$(grep -o ' N[0-9]=2048 ' "/proc/$(pid_of load)/numa_maps")"

	tool-step -b "$(pid_of load)" widen 0 move 1-2 0 >back
	note_nodes taken_back

	tool-step "$(pid_of load)" widen 0 >step
	echo 0,2 >"$group/cpuset.mems"
	attempt foreign numatop --undo
	note_nodes foreign
}

note_unit() {
	note_seen "$1" "$(status_of Mems_allowed_list "$(pid_of load)")" \
		"$(find /run/systemd /etc/systemd/system{,.control} -path "*/$unit.d/*" 2>/dev/null | grep -vc override.conf)"
}

# unit_nodes property|drop_in|transient: by which it has to be changed.
scene_unit_nodes() {
	unit=$1.service
	if [[ $1 == transient ]]; then
		trap remove_units EXIT
		systemd-run --unit "$unit" -p AllowedMemoryNodes=1 -p "StandardOutput=append:$PWD/load.truth" \
			/tmp/bin/tool-placed -m 1
	else
		write_unit '/tmp/bin/tool-placed -m 1' AllowedMemoryNodes=1
		[[ $1 == property ]] ||
			put_lines "$UNITS/$unit.d/override.conf" '[Service]' AllowedMemoryNodes= AllowedMemoryNodes=1
		systemctl start "$unit"
	fi
	await loads_are_ready 1
	tool-step "$(pid_of load)" widen 0 >step
	systemctl daemon-reload
	note_unit widened
	numatop --undo
	note_unit undone
	note_seen stale "$(systemctl show -P NeedDaemonReload "$unit")"
	[[ $1 == property ]] || return 0

	tool-step "$(pid_of load)" widen 0 >step
	systemctl set-property --runtime "$unit" AllowedMemoryNodes=1-2
	attempt foreign numatop --undo
	systemctl daemon-reload
	note_unit foreign
}

scene_setting() {
	local file=/proc/sys/vm/zone_reclaim_mode
	trap 'echo 0 >/proc/sys/vm/zone_reclaim_mode' EXIT
	echo 1 >$file
	tool-step 0 set $file 0 >step
	note_seen set "$(<$file)"
	numatop --undo
	note_seen undone "$(<$file)"
	tool-step 0 set $file 0 >step
	echo 3 >$file
	attempt foreign numatop --undo
	note_seen foreign "$(<$file)"
	# One file is written twice, as in the step for KSM.
	tool-step -b 0 set $file 0 set /proc/sys/vm/swappiness 61 set $file 1 >back
	note_seen chain "$(<$file)" "$(</proc/sys/vm/swappiness)"
	attempt refused setpriv --reuid 65534 tool-step 0 set $file 0
}

# start_as_pid PID: a process that is kept to CPU 1. Its start is in a later tick than all before.
start_as_pid() {
	pause 0.05
	run_as_pid "$1" taskset -c 1 tool-placed -m 8 -f 1 >load.truth &
	await holds load.truth ready
}

end_process() {
	kill -KILL "$1"
	await test ! -e "/proc/$1"
}

# Another process takes the pid: before the step, and then between the step and its undo.
scene_taken_pid() {
	local pid actor
	start_placed load -m 1
	pid=$(pid_of load)
	tool-step -w go "$pid" pin 0 move 1 0 >step 2>said &
	actor=$!
	await holds said judged
	end_process "$pid"
	: >load.truth
	start_as_pid "$pid"
	touch go
	wait "$actor"
	note_nodes stranger
	note_seen mask "$(status_of Cpus_allowed_list "$pid")"

	tool-step "$pid" pin 0 move 1 0 >twin
	note_nodes judged
	end_process "$pid"
	: >load.truth
	start_as_pid "$pid"
	taskset -pc 0 "$pid"
	attempt undo numatop --undo
	note_seen heir "$(status_of Cpus_allowed_list "$pid")"
}

in_sibling() {
	group=$group/sibling in_group "$@"
}

in_service() {
	group=$group/service in_group "$@"
}

# note_sibling STAGE: the nodes of the cpuset, and the sibling's policies.
note_sibling() {
	note_seen "$1" "$(<"$group/cpuset.mems")" \
		"$(cut -d ' ' -f 2 "/proc/$(pid_of sibling)/numa_maps" | sort -u | xargs)"
}

# A service and a sibling share a cpuset that has node 1.
scene_bystanders() {
	make_cpuset shop 0-2 1
	mkdir "$group"/{service,sibling}
	via=in_service start_placed load -m 1
	via='in_sibling numactl -m 1' start_placed sibling -m 1
	tool-step "$(pid_of load)" widen 0 >refused
	note_sibling refused
	tool-step "$(pid_of load)" widen 2 >step
	note_sibling above
	numatop --undo
	stop_load sibling

	tool-step "$(pid_of load)" widen 0 >step
	: >sibling.truth
	via='in_sibling numactl -m 0' start_placed sibling -m 1
	attempt bound numatop --undo
	note_sibling bound
	stop_load sibling
	: >sibling.truth
	via=in_sibling start_placed sibling -m 4 -f 0
	attempt resident numatop --undo
	note_sibling resident
	stop_load sibling

	stop_load load
	: >load.truth
	via=in_service start_placed load -m 4 -f 0
	attempt outside numatop --undo -p $$
	attempt restarted numatop --undo -p "$(pid_of load)"
	note_seen restarted "$(<"$group/cpuset.mems")"
	stop_load load
}

# The service can run only on node 0. The sibling is bound to node 1, and then has gone.
scene_bystander_advice() {
	local options=(--source none -n 1 --interval 2 --view advice)
	make_cpuset mall 0 1
	mkdir "$group"/{service,sibling}
	via=in_service start_placed load -m 64 -c 0
	via='in_sibling numactl -m 1' start_placed sibling -m 1
	observe beside "${options[@]}" -p "$(pid_of load)" --record beside.data
	numatop -i beside.data --format json --view advice >replayed
	stop_load sibling
	observe alone "${options[@]}" -p "$(pid_of load)"
	stop_load load
}

# note_segment STAGE PID: its pages of shared memory, by node.
note_segment() {
	note_seen "$1" "$(grep /dev/zero "/proc/$2/numa_maps" | grep -oE 'N[0-9]=[0-9]+' | xargs)"
}

# The process through which the pages were moved exits.
scene_segment() {
	local worker peer
	taskset -c 1 python3 -IS "$CHECKOUT/test/guest/family.py" >load.truth &
	await holds load.truth ready
	await holds load.truth $'peer ([0-9]+)\n'
	peer=${BASH_REMATCH[1]}
	await holds load.truth $'worker ([0-9]+)\n'
	worker=${BASH_REMATCH[1]}
	note_segment before "$worker"
	tool-step -f "$worker" move 1 0 >step
	note_segment moved "$worker"
	end_process "$worker"
	attempt dry numatop --undo --dry-run
	attempt part numatop --undo -p "$peer"
	note_segment peer "$peer"
	note_segment parent "$(pid_of load)"
	kill -USR1 "$(pid_of load)"
	await holds load.truth touched
	note_segment touched "$(pid_of load)"
	attempt rest numatop --undo
	note_segment rest "$(pid_of load)"
	attempt again numatop --undo
	kill "$peer" "$(pid_of load)"
}
