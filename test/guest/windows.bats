#!/usr/bin/env bats
# Every window, reached by key. One thread of mgen runs on node 0 and makes 75% of its loads from
# node 1. Up to the levels the screen is paused, on a share whose standard error is under 1 point.

load host

# The host can move a share 4 points, and when it is busy, interrupts are up to a fifth of the
# accesses, all local.
MOST='between(55; 88)'
REST='between(10; 40)'

setup_file() {
	boot two -- --all tour
}

setup() {
	needs_all_tests
	scene two tour
	pid=$(awk '$1 == "pid" { print $2 }' mgen.truth)
	tid=$(awk '$1 == "tid" { print $2 }' mgen.truth)
	near=$(on_screen "$(start_of mgen.truth local)")
	far=$(on_screen "$(start_of mgen.truth remote)")
	read -r share samples < <(awk '$2 == "mgen" { print $5, $7 }' held)
}

# is_whole FILE ROW-REGEX: the row has all that the home window has of the process.
is_whole() {
	figure "$1" "$2" REMOTE% "is($share)"
	figure "$1" "$2" SAMPLES "is($samples)"
}

# by_perf FUNCTION-REGEX [AMONG-REGEX]: their percentage of the cycles that perf sampled in mgen
# while the screen accumulated. In the model that is their share of instructions and of fills too.
by_perf() {
	awk -v pid="$pid" -v part="^($1)\$" -v whole="^(${2-.*})\$" '
		$1 == pid && $3 ~ whole { all++; some += $3 ~ part }
		END { print 100 * some / all }' profile
}

@test "the home window has the remote share, and the next has fills per instruction" {
	figure held "^ *$pid mgen" REMOTE% "$MOST"
	figure held mgen CPI 'near(1; 0.3)'
	is_whole normalised mgen
	figure normalised mgen 'RPI(K)' "between(50; 600), near(10 * $(by_perf '.*_remote'); 100)"
	figure normalised mgen 'LPI(K)' "between(10; 200), above(4 * $(by_perf load_local))"
}

@test "a process and its thread are shown on the node that they run on" {
	local window

	shows process "process \"mgen\" \($pid\)"
	shows thread "thread $tid in \"mgen\""
	is_whole threads "^ *$tid worker0"
	for window in process thread; do
		is_whole $window '^ +0 '
		figure $window '^ +1 ' SAMPLES 'is(0)'
		figure $window '^ +1 ' SERVED% "is($share)"
	done
}

@test "areas have their share of the accesses, and the nodes of their pages" {
	local window

	for window in areas thread_areas; do
		figure $window "^$far" ACCESS% "$MOST"
		figure $window "^$far" REMOTE% 'is(100)'
		figure $window "^$near" ACCESS% "$REST"
		figure $window "^$near" REMOTE% 'is(0)'
	done
	figure areas "^$far" SIZE 'is("4M")'
	shows areas '^ACCESSES TO 1:100% +PAGES ON 1:100% +RSS 4M'
}

@test "the distribution gives each node the accesses that it served" {
	figure distribution '^ +1 ' ACCESS% "is($share)"
	figure distribution '^ +1 ' 'LAT(cyc)' 'is(640)'
	figure distribution '^ +0 ' 'LAT(cyc)' 'is(200)'
}

@test "an area that is on one node is one run of pages" {
	shows runs "^Memory area\($far, 4M\), process\($pid\)"
	figure runs "^$far" NODE 'is(1)'
	figure runs "^$far" ACCESS% 'is(100)'
}

@test "call chains follow the chosen event" {
	local window

	# Stores fill too.
	figure rma_chains load_remote SHARE% \
		"between(30; 85), near($(by_perf load_remote '.*_remote'); 15)"
	figure rma_chains load_remote REMOTE% 'is(100)'
	figure lma_chains load_local SHARE% 'above(50)'
	for window in cycle_chains ir_chains; do
		figure $window load_remote SHARE% "within($(by_perf load_remote); 45)"
		figure $window compute SHARE% "within($(by_perf compute); 50)"
	done
	# This function reaches no memory.
	figure cycle_chains compute REMOTE% 'is("-")'
}

@test "an area's call chains are those of the code that reaches it" {
	figure area_chains load_remote SHARE% 'is(100)'
	figure area_chains 'work.c:[0-9]+ .* run_slices' SHARE% 'is(100)'
	lacks area_chains load_local
}

@test "the node windows have each node's memory and the accesses of its CPUs" {
	is_whole nodes '^ +0 +0 '
	figure nodes '^ +1 +1 ' SERVED% "is($share)"
	figure nodes '^ +1 +1 ' MEM.ALL 'check(test("^(49|50)[0-9][.][0-9]M$"); "nearly 512M")'
	shows node '^CPU: +0$'
	shows node "^Remote share: +$share%"
}

@test "without resctrl, occupancy and bandwidth say so and have no figure" {
	shows occupancy '^resctrl is not mounted'
	shows bandwidth '^resctrl is not mounted'
	figure occupancy mgen 'LLC.OCCUPANCY(MB)' 'is("-")'
	figure bandwidth mgen MBAND.TOTAL 'is("-")'
	figure occupancy mgen REMOTE% "is($share)"
	figure bandwidth mgen REMOTE% "is($share)"
}

@test "functions and their lines have the accesses that they made" {
	figure functions "lab.c:$(line_of load_local) .*load_local" ACCESS% "$REST"
	figure functions "lab.c:$(line_of load_remote) .*load_remote" ACCESS% "$MOST"
	figure lines "lab.c:$(line_of load_remote) " ACCESS% 'is(100)'
	figure lines "lab.c:$(line_of load_remote) " REMOTE% 'is(100)'
}

@test "the matrix has each pair's share over its distance" {
	shows matrix "^node 0 +>? +[0-9.]+% +$share%"
	shows matrix '^node 1 +0\.0% +0\.0%'
	shows matrix '^ +([0-9]+|-) ns / 10 +([0-9]+|-) ns / 32'
}

@test "groups by name, cgroup and container have their process's figures" {
	is_whole by_name '^mgen '
	is_whole by_cgroup '^/tour '
	is_whole by_container '^.host. '
}

@test "the levels have cache hits while they are open, and say what that costs" {
	shows levels 'cache hits are sampled too'
	figure levels '^L1 ' LOAD% 'above(0)'
	figure levels '^L3 ' 'MEAN(cyc)' 'is(50)'
	figure levels '^local DRAM' 'MEAN(cyc)' 'is(200)'
	figure levels '^remote DRAM' 'MEAN(cyc)' 'is(640)'
}

@test "the filter comes back once the levels are closed" {
	shows filtered 'load_remote'
	lacks filtered 'cache hits are sampled|load_(stack|global|thread_local)'
}

@test "the dump has every window" {
	local line

	while read -r line; do
		shows dump "^\*\*\* $line \(?(.*, )?interval: [0-9.]+s\)$" | tail -n 1 | grep '^\*'
	done <<-END
		Monitoring 1 processes and 2 threads
		Monitoring the process "mgen" \($pid\)
		Monitoring all threads in "mgen" \($pid\)
		Monitoring the thread $tid in "mgen"
		Monitoring memory areas \(pid: $pid, AVG.LAT: [0-9]+ns,
		Monitoring memory areas \(lwpid: $tid, AVG.LAT: [0-9]+ns,
		Memory access node distribution overview \(pid: $pid,
		Break down of memory area for physical memory on node
		Call-chain when process generates "RMA" \(pid: $pid,
		Call-chain when process generates "LMA" \(pid: $pid,
		Call-chain when process generates "Cycle" \(pid: $pid,
		Call-chain when process generates "IR" \(pid: $pid,
		Call-chain when process accesses the memory area \(pid: $pid\)
		Node Overview
		Node0 information
		Monitoring a process with LLC occupancy
		Monitoring a process with memory bandwidth
		Functions that access memory
		Lines of load_remote
		Accesses by CPU node and memory node
		Where loads were served
		Monitoring 1 processes by command name
		Monitoring 1 processes by cgroup
		Monitoring 1 processes by container
	END
	shows dump "^\*\*\* Memory area\($far, 4M\), process\($pid\)$"
	shows dump '^ +PID +PROC +RPI\(K\) +LPI\(K\) '
}
