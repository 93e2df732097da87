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

# The model samples time. Buffers that fit in none of the host's caches take the same time for each
# load, so that a share of the time is a share of the loads.
start_share_load() {
	start_load mgen -m 128 -p "$@"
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

# Which side a buffer is on does not depend on how the host shares out its time.
scene_sides() {
	start_load mgen -p 50 -a
	measure report mgen "$PURE_SAMPLES" -s high --view processes,areas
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
	numatop --probe >probe
}

# Until the timer has taken enough samples, whether or not they are of memory.
scene_skid() {
	local seen=0

	skid >skid.truth &
	await holds skid.truth ready
	start_monitor report -s high --source timer -p $! --view processes,areas,functions
	while ((seen < 3000 && SECONDS < PATIENCE_S)); do
		record_lines 3
		[[ $line =~ \"total\":([0-9]+) ]]
		seen=$((seen + BASH_REMATCH[1]))
	done
	stop_monitor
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

# holding NAME CAPABILITIES NUMATOP-OPTION...: as a user with no others, on another user's load.
holding() {
	local capabilities=+${2//,/,+}
	# shellcheck disable=SC2086 # The prefix is a command line.
	attempt "$1" $AS_NOBODY --inh-caps "$capabilities" --ambient-caps "$capabilities" \
		numatop --format json -s high -p mgen --interval 1 -n 2 "${@:3}"
}

scene_least_privilege() {
	tune perf_event_paranoid 2
	start_load mgen -p 100
	holding none net_raw --source ibs
	holding ibs perfmon --source ibs
	holding timer perfmon,sys_ptrace --source timer --view processes,areas,functions
	holding ibs_names perfmon,sys_ptrace --source ibs --view processes,areas,functions,advice
	holding blind perfmon --source timer
	holding refused perfmon --source ibs -n 4 --migrate --force
	holding moved perfmon,sys_ptrace,sys_nice --source ibs -n 5 --migrate --force
}

# Contention

scene_starved() {
	start_rival stat -a -o /dev/null -e "$ALL_COUNTERS"
	start_load mgen -p 100
	measure ibs mgen "$PURE_SAMPLES" -s high
	measure timer mgen "$PURE_SAMPLES" -s high --source timer
}

scene_starved_probe() {
	start_rival stat -a -o /dev/null -e "$ALL_COUNTERS"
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

# After the name on the home screen: CPU%, CORES, REMOTE%, and a margin under 2 or 5 points.
SURE_SHARE='([0-9.]+ +){3}[01]\.[0-9] '
ROUGH_SHARE='([0-9.]+ +){3}[0-4]\.[0-9] '

tour_process() {
	visit process Enter 'Monitoring the process'
	visit threads Enter 'Monitoring all threads'
	visit thread Enter 'Monitoring the thread'
	visit thread_areas l 'memory areas \(lwpid'
	visit occupancy 'b b b o' 'LLC occupancy' resctrl
	visit bandwidth p 'memory bandwidth' resctrl
	visit_roots rma_chains 'b b c' '"RMA"'
	visit_roots lma_chains 2 '"LMA"'
	visit_roots cycle_chains 3 '"Cycle"'
	visit_roots ir_chains 4 '"IR"'
}

tour_data() {
	visit areas 'b l' 'memory areas \(pid' 'PAGES ON.*PAGES ON'
	visit distribution d 'node distribution'
	visit runs 'b Enter' 'Break down' ' 4M +[0-9] '
	visit area_chains 'b c' 'accesses the memory area' load_remote run_slices
}

tour_levels() {
	local sampled=' +[0-9.]+ +[1-9][0-9]* '

	visit waiting 'h a Space v' 'Where loads were served'
	# No L2: a new thread's own data is so near its stack that the model takes it for L1.
	capture levels "L1$sampled" "L3$sampled" "local DRAM$sampled" "remote DRAM$sampled"
	press b
	await screen_lacks waiting 'For this view'
	# The interval that the filter came back in may have begun without it.
	visit waiting f load_remote
	await screen_lacks filtered 'load_(stack|global|thread_local)' load_remote load_local
}

scene_tour() {
	start_load mgen -p 75 -a -t 1
	join_cgroup tour "$(pid_of mgen)"
	open_screen numatop -s high -p mgen --interval 1 -d dump
	capture waiting ' mgen '
	start_profile
	hold_figures mgen "$SURE_SHARE"
	stop_profile
	visit normalised i RPI
	press b
	tour_process
	tour_data
	visit functions 'h f' 'Functions that' load_remote load_local
	visit lines Enter 'Lines of'
	visit matrix m 'Accesses by CPU node'
	visit nodes n 'Node Overview'
	visit node Enter 'Node0 information'
	visit by_name g 'by command name'
	visit by_cgroup g 'by cgroup'
	visit by_container g 'by container'
	visit waiting g 'by service'
	visit waiting g 'by user'
	visit waiting g 'by pod'
	visit waiting g 'processes and'
	tour_levels
	press q
	await screen_is_closed
}

# Code and data

# code SOURCE
scene_code() {
	start_load mgen -p 50 -D 2
	measure report mgen 1000 -s high --source "$1" --view processes,functions,callchains,matrix
}

scene_levels() {
	start_load mgen -p 50 -a
	measure ibs mgen 600 -s high --view processes,levels,areas
	measure timer mgen 1000 -s high --view processes,levels,areas --source timer
}

scene_frameless() {
	start_regions named
	measure dwarf named "$FEW_SAMPLES" -s high --view processes,callchains --call-graph dwarf
	measure fp named "$FEW_SAMPLES" -s high --view processes,callchains,areas
}

scene_kernel() {
	taskset -c 0 dd if=/dev/zero of=/dev/null bs=1 &
	echo "pid $!" >dd.truth
	await test "/proc/$!/fd/1" -ef /dev/null
	measure report dd "$FEW_SAMPLES" -s high --view processes,functions,callchains
}

scene_cgroups() {
	start_load inner -c 0 -p 100
	start_load late -c 1 -r 0 -p 100
	start_load outer -c 0 -p 0
	join_cgroup shop/till "$(pid_of inner)"
	join_cgroup office "$(pid_of outer)"

	start_monitor before -s high --cgroup shop
	record_accesses inner "$FEW_SAMPLES"
	join_cgroup shop/till "$(pid_of late)"
	report=after
	record_accesses late "$FEW_SAMPLES"
	stop_monitor

	start_monitor groups -s high --group cgroup -p inner,late,outer
	record_accesses /office "$FEW_SAMPLES"
	stop_monitor
}

# Large memory

scene_hugetlb() {
	start_regions hugetlb
	measure report hugetlb "$PURE_SAMPLES" -s high --view processes,areas
	measure timer hugetlb "$PURE_SAMPLES" -s high --view processes,areas --source timer
}

# walk_is_over PID
walk_is_over() {
	note_progress progress "$1"
	lookups_are_idle
}

scene_split() {
	local target

	start_regions split
	target=$(pid_of split)
	measure report split "$PURE_SAMPLES" -s high --view processes,areas

	open_screen numatop -s high -p split --interval 1
	hold_figures split "$ROUGH_SHARE"
	visit areas l 'PAGES ON.*PAGES ON'
	trap_lookups "$(screen_pid)"
	freeze_lookups 1
	visit asking Enter 'Break down'
	visit help '?' 'Esc Close'
	visit nodes 'x n' 'Node Overview'
	visit still_asking b 'Break down'

	note_progress progress "$target"
	freeze_lookups 0
	await walk_is_over "$target"
	capture runs 'Break down' ' [0-9.]+G +[0-9] '

	freeze_lookups 1
	press q
	await screen_is_closed
}
