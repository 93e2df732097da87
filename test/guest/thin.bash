# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034 # actions.bash sets and reads line, report and monitor.
# The scenes of thin.bats.

# With the default rate and interval, and not told whom to watch. The limits are those to be met.
scene_thin() {
	start_placed load -f 1 -c 0 -m 64
	observe report --view processes,advice -n 10
}

scene_thin_moving() {
	start_placed load -f 1 -c 0 -m 64
	numatop --format json --migrate -p "$(pid_of load)" -n 1000 >moving 2>news &
	await holds news 'before, [0-9]\.[0-9]% now'
	kill $!
	wait $!
	placement load
	stop_load load
}

scene_thin_screen() {
	start_placed load -f 1 -c 0 -m 64
	open_screen numatop
	capture named 'tool-placed .* ~(9[0-9]|100)\.[0-9]' 'tool-placed \([0-9]+\) looks (9[0-9]|100)% remote'
	capture explained 'FINDINGS: tool-placed[^:]* is (9[0-9]|100)% remote: misplaced'
}

scene_thin_share() {
	start_load mgen -p 25 -m 128
	observe report -p "$(pid_of mgen)" -n 2 --interval 10
	stop_load mgen
}

# thin_cause SETUP: as scene_cause, at the default rate and interval. The counters give the result.
scene_thin_cause() {
	local meanwhile=:
	"setup_$1"
	prepare_run report --view advice -p "$(pid_of load)"
	"${watch[@]}" >report &
	await holds report '"cause"'
	kill $!
	wait $!
	$meanwhile
	jq -rn 'first(inputs.rows[].command)' report >./command
	bash -e command >command.out 2>command.err
	observe after -p "$(pid_of load)" -n 1 --interval 4
	stop_load load
}

scene_thin_local() {
	start_placed load -f 0 -c 0 -m 64
	observe report --view processes,advice -n 3
}

scene_thin_ticks() {
	start_placed load -f 1 -c 0 -m 128
	observe report --view processes,advice -n 5
}

scene_ticks_moving() {
	start_placed load -f 1 -c 0 -m 128
	numatop --format json --migrate -p "$(pid_of load)" -n 6 >moving 2>news
	placement load
	stop_load load
}

# Processes that miss seldom, so that the first period has far to fall.
scene_first_interval() {
	local i
	for i in 1 2 3 4; do
		start_load "mgen$i" -p 25 -m 16
	done
	observe report --group cgroup -n 2 --interval 8
}

# measure_fleeting MODE NUMBER [SECONDS]: one line with the load's turns, and what the timer saw.
# Under emulation a look-up is many times dearer, so it gets the higher budget.
measure_fleeting() {
	tool-fleeting "$1" "$2" >load.truth &
	echo $! >load.job
	await holds load.truth ready
	# shellcheck disable=SC2086 # The prefix is a command line.
	${via-} numatop --format json --source timer -s high --group comm -p tool-fleeting \
		-n 2 --interval "${3:-2}" >lines
	stop_load load
	echo "{ \"turns\": [$(grep '^{' load.truth | paste -sd,)], \"lines\": [$(paste -sd, lines)] }" >>report
	rm load.truth
}

# perf takes ticks of its own meanwhile. The file "ticks" has the times of the load's, in user mode.
scene_fleeting() {
	via='perf record -q -B -e cpu-clock:u -F 1100 -C 0 -k realtime --' measure_fleeting "$@"
	perf script -F time --comms tool-fleeting | tr -d : >ticks
}

scene_brief_children() {
	tool-fleeting children 35 >load.truth &
	await holds load.truth ready
	observe report --source timer --group comm -n 1 --interval 10
}

scene_seeded() {
	local seed
	for ((seed = 1; seed <= $1; seed++)); do
		measure_fleeting mixed "$seed" 0.5
	done
}

scene_hot_remote() {
	tool-fleeting hot-remote >load.truth &
	await holds load.truth ready
	observe report --source timer --view processes,advice -n 3
}

scene_hot_remote_screen() {
	tool-fleeting hot-remote >load.truth &
	await holds load.truth ready
	open_screen numatop --source timer
	capture waiting tool-fleeting
	visit shown a ACCUMULATING 'interval: ([3-9]|[1-9][0-9])'
}

# The kernel marks each page many times a second, and moves none, as no other node has its user.
scene_marked() {
	start_placed load -f 0 -c 0 -m 128
	tune numa_balancing 1
	await holds /proc/vmstat 'numa_pte_updates [0-9]{5}'
	numatop --format json --source timer --view areas -p "$(pid_of load)" -s high -n 8 --interval 1 >report
	tune numa_balancing 0
}
