# What happens in the guests. A scene only leaves files; the .bats files judge them.

# shellcheck source=test/guest/actions.bash
source "$(dirname "${BASH_SOURCE[0]}")/actions.bash"

# The error of a 25% share, ours and that of perf stat together, is then under 0.75 points.
MIXED_SAMPLES=8000
# Samples come twice as fast with Zen 4's filter, but perf stat needs as long as ever.
FILTERED_SAMPLES=12000
# For a load that is all local or all remote.
PURE_SAMPLES=500
# Where a share only has to be nearer to the truth than to its opposite.
FEW_SAMPLES=200

AS_NOBODY='setpriv --reuid 65534 --regid 65534 --clear-groups'
NO_IPC_LOCK='setpriv --bounding-set -ipc_lock'
ALL_COUNTERS='{r4044,r0844,cycles,cycles,cycles,cycles}:D'

# Accuracy

start_share_load() {
	via='perf stat -x, -o mgen.stat -e r4044:u,r0844:u --' start_load mgen -p "$@"
}

# share PERCENT [MGEN OPTION]...
scene_share() {
	local count=$MIXED_SAMPLES

	if (($1 % 100 == 0)); then
		count=$PURE_SAMPLES
		start_load mgen -p "$@"
	else
		[[ ! -e /sys/devices/ibs_op/format/l3missonly ]] || count=$FILTERED_SAMPLES
		start_share_load "$@"
	fi
	measure report mgen "$count" -s high --view processes,nodes,areas
	stop_load mgen
}

scene_default_rate() {
	start_share_load 25
	measure report mgen 6000 --view processes,areas --interval 1 -l 2 -f periods
	stop_load mgen
}

scene_counters() {
	start_monitor report -s high
	start_counted_load alone -p 25 -i 1000
	finish_load alone
	start_counted_load far -p 100 -i 600
	start_counted_load near -p 0 -i 600
	finish_load far
	finish_load near
	catch_up
	stop_monitor
}

scene_estimates() {
	start_load mgen -p 25
	measure report mgen "$PURE_SAMPLES" -s high
	measure timer mgen "$FEW_SAMPLES" -s high --source timer
	numatop -b -n 1 --interval 1 -p mgen >text
	numatop --probe >probe
}

scene_fallback() {
	attempt auto numatop --format json -n 1 --interval 0.2
	attempt ibs numatop --source ibs -n 1
	numatop --probe >probe
}

scene_redis() {
	local server

	numactl -N 0 -m 1 redis-server --bind 127.0.0.1 --save '' >server &
	server=$!
	await holds server 'Ready to accept'
	numactl -N 1 -m 1 redis-benchmark -q -t set -r 5000 -n 30000 -P 100 -c 4 >/dev/null
	# Long pipelines, because what the kernel does for each packet is partly local.
	numactl -N 1 -m 1 redis-benchmark -q -t set,get -r 5000 -P 1000 -c 4 -l >/dev/null &
	start_monitor report -s high -p "$server" --interval 1 --view processes,areas
	record_accesses redis-server 2000
	stop_monitor
	cp "/proc/$server/numa_maps" .
}

# Limits and permissions

# Runs numatop under a limit that is too low, and then under the one that it asks for.
# follow_advice ULIMIT-FLAG VALUE [PREFIX]...
follow_advice() {
	local run=("${@:3}" numatop --format json -n 1 --interval 0.2)

	(ulimit "$1" "$2" && attempt refused "${run[@]}")
	holds refused.err "'ulimit $1 ([0-9]+)'"
	(ulimit "$1" "${BASH_REMATCH[1]}" && attempt advised "${run[@]}")
}

scene_file_limit() {
	(ulimit -Sn 32 && attempt soft numatop --format json -n 1 --interval 0.2)
	follow_advice -n 32
}

scene_memory_limit() {
	tune perf_event_mlock_kb 0
	# shellcheck disable=SC2086 # The prefix is a command line.
	follow_advice -l 64 $NO_IPC_LOCK
	start_load mgen -p 100
	ulimit -l 512
	via=$NO_IPC_LOCK measure report mgen "$FEW_SAMPLES"
	tune perf_event_mlock_kb 516
}

scene_unprivileged() {
	tune perf_event_paranoid 2
	start_load theirs -c 1 -d 10
	via=$AS_NOBODY start_load ours -p 100
	via=$AS_NOBODY start_monitor report -s high
	record_accesses ours "$PURE_SAMPLES"
	stop_monitor
	stop_load ours
	$AS_NOBODY numatop --probe >probe
}

scene_forbidden() {
	local run

	read -ra run <<<"$AS_NOBODY numatop --format json -n 1 --interval 0.2"
	tune perf_event_paranoid 3
	attempt refused "${run[@]}"
	holds refused.err "'sysctl kernel.perf_event_paranoid=([0-9]+)'"
	tune perf_event_paranoid "${BASH_REMATCH[1]}"
	attempt advised "${run[@]}"
}

# Contention

scene_starved() {
	start_rival stat -a -o /dev/null -e "$ALL_COUNTERS"
	start_load mgen -p 100
	measure ibs mgen "$PURE_SAMPLES" -s high
	measure timer mgen "$PURE_SAMPLES" -s high --source timer
	stop_load mgen
	numatop --probe >probe
}

scene_overflow() {
	# A name can be watched only if a process has it, and this one keeps CPU 1 out of the scope.
	start_load namesake -k sleep -n mgen
	start_monitor report -s high -p mgen
	# Deep call chains fill a ring in under a second.
	start_counted_load mgen -p 100 -D 120
	record_accesses mgen 2000
	kill -STOP "$monitor"
	# Both time and work have to pass, whether the host is fast or busy.
	start_load hourglass -c 1 -i 2000
	pause 4
	finish_load hourglass
	kill -CONT "$monitor"
	catch_up
	stop_load mgen
	catch_up
	stop_monitor
}

set_sample_rate() {
	tune perf_cpu_time_max_percent 25
	tune perf_event_max_sample_rate "$1"
	tune perf_cpu_time_max_percent 0
}

scene_throttled() {
	trap 'set_sample_rate 100000' EXIT
	set_sample_rate 100
	start_monitor report -s high
	start_counted_load mgen -p 100 -i 2500
	finish_load mgen
	catch_up
	stop_monitor
}

# With the counters taken too, RMA comes from the IBS samples.
scene_second_user() {
	via='perf record -q -C 0 -e ibs_op// -c 50000000 -o /tmp/perf.data --' \
		start_load recorder -k sleep
	start_rival stat -C 0 -o /dev/null -e "$ALL_COUNTERS"
	start_load mgen -p 100
	measure report mgen 2000 -l 2 -f periods
	stop_load mgen
}

# Tasks and topology

scene_reused_pid() {
	tune pid_max 4194304
	export -f run_as_pid
	numatop --format json -s high --interval 1500 -d dump -- bash -ec '
		run_as_pid 4194303 mgen -n first -m 1 -p 100 -i 700 >first.truth
		run_as_pid 4194303 mgen -n second -m 1 -p 0 -i 700 >second.truth' >report
}

# placed CPU-NODE MEMORY-NODE PERCENT
scene_placed() {
	start_load mgen -c "$1" -r "$2" -p "$3"
	measure ibs mgen "$PURE_SAMPLES" -s high --view processes,nodes
	measure timer mgen "$PURE_SAMPLES" -s high --source timer
	stop_load mgen
}

scene_offline_cpu() {
	trap 'set_online 1 1' EXIT
	set_online 1 0
	start_load mgen -p 100
	start_monitor report -s high --view processes,nodes
	record_accesses mgen "$PURE_SAMPLES"
	stop_monitor
	stop_load mgen
}

record_until() {
	record_lines 1
	[[ $line =~ $1 ]]
}

# watch_cpu_1 NAME: records a load that only CPU 1 can sample, in NAME.json.
watch_cpu_1() {
	via='taskset -c 1' start_load "$1" -p 100
	report=$1.json
	record_accesses "$1" "$PURE_SAMPLES"
	stop_load "$1"
}

scene_hotplug() {
	trap 'set_online 1 1' EXIT
	start_monitor report -s high
	set_online 1 0
	report=offline.json
	await record_until '"cpus_online":3'
	set_online 1 1
	watch_cpu_1 returned

	# Stopped, numatop cannot see that the CPU was ever away.
	kill -STOP "$monitor"
	set_online 1 0
	set_online 1 1
	kill -CONT "$monitor"
	watch_cpu_1 blinked
	stop_monitor
}

scene_narrow_scope() {
	via='taskset -c 0' start_load inside -p 100
	start_load outside -c 1 -r 0 -p 100
	measure report inside "$FEW_SAMPLES" --view processes,nodes
}

# The screen

scene_screen() {
	# A share, then a margin narrow enough that the share is not dimmed.
	local busy=('far [ 0-9.]* (9[0-9]|100)\.[0-9] +[0-4]\.[0-9] '
		'near [ 0-9.]* [0-9]\.[0-9] +[0-4]\.[0-9] ')
	local watch=(numatop -s high -p 'far,near')

	start_load near -c 0 -p 2
	start_load far -c 1 -r 2 -p 100 -d 50
	open_screen "${watch[@]}"
	capture colour "${busy[@]}" 'near.*far'
	press 3
	capture sorted "${busy[@]}" '\*RMA/LMA'
	close_screen

	open_screen env NO_COLOR=1 "${watch[@]}"
	capture plain "${busy[@]}" 'near.*far'
	tune numa_balancing 1
	capture balancing 'balancing on'
	tune numa_balancing 0
	close_screen

	"${watch[@]}" -n 1 --interval 3 -d dump >/dev/null
}
