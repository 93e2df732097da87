# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034 # Other files of scenes set and read some of these variables.
# The scenes of services.bats.

# [enough=ACCESSES] judge FILE SOURCE PIDS: the first interval that gives a verdict on so many.
judge() {
	local seconds
	for seconds in 4 12 36; do
		observe "$1" -s high -n 1 --interval "$seconds" -p "$3" --source "$2" \
			--group service --view processes,advice
		holds "$1" '"local":([0-9]+),"remote":([0-9]+)' || continue
		((BASH_REMATCH[1] + BASH_REMATCH[2] < ${enough:-400})) || holds "$1" '"verdict":"unknown"' || return 0
	done
}

# follow FILE KEY: runs what the first row has under that key.
follow() {
	local line
	line=$(jq -r --arg key "$2" 'select(.view == "advice").rows[0][$key] // ":"' "$1")
	echo "$line" >"$2"
	bash "$2" >"$2.out" 2>"$2.err"
}

# affinities FILE PID: of each of its threads.
affinities() {
	grep -h Cpus_allowed_list "/proc/$2/task"/*/status >"$1"
}

# start_sqlite PREFIX...: it fills its file under that command, and then searches it on node 0.
start_sqlite() {
	"$@" python3 "$CHECKOUT/test/guest/scan.py" fill rows.db
	taskset -c 0 python3 "$CHECKOUT/test/guest/scan.py" search rows.db >server.log &
	server=$!
	await holds server.log ready
}

# sqlite SOURCE [ACCESSES]: its file is cached on node 1. Then it is made anew, as was advised.
scene_sqlite() {
	local server enough=${2-}
	start_sqlite taskset -c 1
	affinities affinity.before "$server"
	judge before "$1" "$server"
	follow before command
	judge after "$1" "$server"
	follow before undo
	affinities affinity.undone "$server"
	echo "$server" >server.pid
	kill "$server"
	wait "$server" || true
	rm rows.db server.log
	# shellcheck disable=SC2046 # It is a command line.
	start_sqlite $(jq -er 'select(.view == "advice").rows[0].lasting | strings | rtrimstr(" COMMAND")' before)
	judge restarted "$1" "$server"
	rm rows.db
}

# openmp SOURCE [ACCESSES]: one thread on each node. Then it runs with both on node 0.
scene_openmp() {
	local enough=${2-} places stage
	for stage in before restarted; do
		[[ $stage == before ]] && places='{0},{1}' || places='{0},{0}'
		LD_LIBRARY_PATH=$(echo /usr/lib/*/openblas-openmp) OMP_NUM_THREADS=2 OMP_PLACES=$places \
			OMP_PROC_BIND=true python3 "$CHECKOUT/test/guest/multiply.py" >"$stage.log" &
		await holds "$stage.log" ready
		judge "$stage" "$1" $!
		if [[ $stage == before ]]; then
			follow before command
			judge after "$1" $!
		fi
		kill $!
	done
}

# [via=PREFIX] look_at [LOAD OPTION]...: starts a load, and judges it into the file "report".
look_at() {
	start_placed load -m 32 "$@"
	judge report ibs "$(pid_of load)"
}

scene_own_policy() {
	watch_on=0
	look_at -f 1 -c 0 -l "$1"
}

scene_interleaved_elsewhere() {
	via='numactl --interleave=1,2' look_at -c 0
}

scene_cached_file() {
	numactl --membind=1 dd if=/dev/zero of=placed.data bs=1M count=32 status=none
	via='numactl --interleave=all' look_at -c 0 -l file
	follow report command
	judge after ibs "$(pid_of load)"
	rm placed.data
}

# While numatop watches a load whose pages can move, the kernel fails to move another's.
scene_pinned_stranger() {
	watch_on=0
	start_placed stranger -m 64 -f 1 -l pinned
	start_placed load -m 32 -f 1 -c 0
	start_monitor report -s high --interval 2 -p "$(pid_of load)" --source ibs --view advice
	await has_finding
	grep pgmigrate_fail /proc/vmstat >failures.truth
	migratepages "$(pid_of stranger)" 1 0 || true
	grep pgmigrate_fail /proc/vmstat >>failures.truth
	# Its policies are read again meanwhile.
	record_lines 8
	stop_monitor
}

has_finding() {
	record_lines 1
	holds report '"verdict":"findings"'
}

# Its processes share memory that is all on node 1.
scene_family() {
	start_placed load -m 32 -f 1 -c 0 -l family
	judge report ibs tool-placed
	follow report command
	placement load
	judge after ibs tool-placed
	follow report undo
	placement load
}

scene_pool_is_room() {
	holds /sys/devices/system/node/node0/meminfo 'MemFree: +([0-9]+)'
	set_pools $((BASH_REMATCH[1] / 2048 - 24)) 32
	look_at -f 1 -c 0 -l pool -m 64
	follow report command
	note_pools
	judge after ibs "$(pid_of load)"
	stop_load load
}

# Its pages are bound to a node whose CPU another load keeps busy.
scene_busy_node() {
	start_placed hog -m 32 -f 1 -c 1
	via='numactl --membind=1' look_at -c 0
}

scene_any_scope() {
	local children
	start_placed load -m 32 -f 0 -c 0 -c 1 -l family
	read -ra children <"/proc/$(pid_of load)/task/$(pid_of load)/children" || true
	judge whole ibs tool-placed
	judge first ibs "${children[0]}"
	judge last ibs "${children[1]}"
	follow whole command
	judge after ibs tool-placed
}

scene_spilt() {
	fill_node 0 30
	look_at -f 1 -c 0 -c 1
}

scene_churn() {
	trap 'tune numa_balancing 0' EXIT
	tune numa_balancing 1
	start_placed load -m 64 -f 0 -c 0 -c 1
	await is_churning
}

is_churning() {
	judge report ibs "$(pid_of load)"
	holds report '"cause":"balancing"'
}

# With no flag but -n 1, beside a well-placed load and an idle one that is not.
scene_health_check() {
	start_placed load -m 32 -f 0 -c 0
	via='taskset -c 0' start_placed idler -m 96 -f 1
	numatop -b --view advice -n 1 >text
	judge report ibs tool-placed
}
