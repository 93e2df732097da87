# shellcheck shell=bash
# The scenes of apply.bats.

# [via=PREFIX] start_witness NAME [OPTION]...
start_witness() {
	# shellcheck disable=SC2086 # The prefix is a command line.
	${via-} tool-witness "${@:2}" >"$1.truth" &
	echo $! >"$1.job"
	await holds "$1.truth" ready
}

# masks_of PID: a line for each thread, with its id and the CPUs and nodes that it may use.
masks_of() {
	local task

	for task in "/proc/$1/task"/*; do
		holds "$task/status" 'Cpus_allowed_list:.([0-9,-]+).*Mems_allowed_list:.([0-9,-]+)' || continue
		echo "${task##*/} ${BASH_REMATCH[1]} ${BASH_REMATCH[2]}"
	done
}

has_ended() {
	! holds "/proc/$1/status" 'State:.[^Z]' 2>/dev/null
}

# look_at_load: sets `account` to the load's own, and `displaced` to the pages that have left.
look_at_load() {
	placement load
	holds load.truth $'placement ([^\n]*"displaced":([0-9]+)[^\n]*)\n$'
	account=${BASH_REMATCH[1]} displaced=${BASH_REMATCH[2]}
}

# note_state NAME: leaves the load's account in NAME, and its masks in NAME.masks.
note_state() {
	look_at_load
	echo "$account" >"$1"
	masks_of "$(pid_of load)" >"$1.masks"
}

# has_displaced TEST NUMBER
has_displaced() {
	look_at_load
	test "$displaced" "$@"
}

# A quarter of its 32 MiB is with its thread from the start, and has to stay there after an undo.
MISPLACED_PAGES=6144
start_misplaced() {
	start_witness load -m 32 -f 1101 -c 0 -P
	note_state start
}

# So much memory takes longer to move than the threads do. The scene leaves node 1 idle for them.
start_heavy() {
	taskset -pc 0 "$BASHPID" >/dev/null
	start_witness load -m 272 -f 1 -c 0 -P
	note_state start
}

# start_applying [OPTION]...: in the background, into apply.out and apply.err.
# It shares the CPU of the load, so that the other node stays idle whatever the host does.
start_applying() {
	taskset -c 0 numatop --apply -p "$(pid_of load)" "$@" >apply.out 2>apply.err &
	actor=$!
}

finish_applying() {
	local status=0

	wait "$actor" || status=$?
	echo "$status" >apply.status
}

# while_applying COMMAND...: awaits it, but not beyond the end of --apply.
while_applying() {
	await is_so_or_over "$@"
	"$@" || {
		cat apply.out apply.err
		return 1
	}
}

is_so_or_over() {
	"$@" || has_ended "$actor"
}

undo_and_stop() {
	attempt undo numatop --undo
	note_state undone
	stop_load load
}

# apply misplaced|heavy [OPTION]...
scene_apply() {
	"start_$1"
	start_applying "${@:2}"
	finish_applying
	note_state applied
	undo_and_stop
}

scene_apply_healthy() {
	start_witness load -m 32 -f 0 -c 0 -P
	note_state start
	start_applying
	finish_applying
	note_state applied
	stop_load load
}

masks_have_changed() {
	[[ $(masks_of "$(pid_of load)") != "$(<start.masks)" ]]
}

# await_step misplaced|heavy: until its first change shows.
await_step() {
	if [[ $1 == heavy ]]; then
		while_applying masks_have_changed
	else
		while_applying has_displaced -gt 0
	fi
}

# numatop stands still meanwhile, so it cannot judge the step before the load has changed.
change_load() {
	kill -STOP "$actor"
	note_state midway
	kill -HUP "$(pid_of load)"
	await holds load.truth changed
	kill -CONT "$actor"
}

# apply_wrong misplaced|heavy
scene_apply_wrong() {
	"start_$1"
	start_applying --migrate-rate 16
	await_step "$1"
	change_load
	finish_applying
	note_state applied
	stop_load load
}

reach_plan() {
	start_misplaced
	start_applying --migrate-rate 1
	while_applying holds apply.out PLAN
}

reach_moving() {
	start_misplaced
	start_applying --migrate-rate 1
	await_step misplaced
}

reach_measuring() {
	start_misplaced
	start_applying --interval 4
	while_applying has_displaced -eq $MISPLACED_PAGES
}

reach_pinned() {
	start_heavy
	start_applying --interval 4
	await_step heavy
}

reach_returning() {
	start_misplaced
	start_applying --migrate-rate 4
	await_step misplaced
	change_load
	while_applying has_displaced -eq $MISPLACED_PAGES
	while_applying has_displaced -lt $MISPLACED_PAGES
}

# apply_killed MOMENT: the function reach_MOMENT starts the load and --apply.
scene_apply_killed() {
	"reach_$1"
	kill -KILL "$actor"
	finish_applying
	note_state killed
	undo_and_stop
}

# In mid-step the target exits, and a process that is just as misplaced gets its pid.
scene_apply_outlived() {
	local pid

	reach_moving
	pid=$(pid_of load)
	kill -STOP "$actor"
	stop_load load
	mv load.truth first.truth
	via="run_as_pid $pid" start_misplaced
	kill -CONT "$actor"
	finish_applying
	note_state applied
	undo_and_stop
}

# Node 0 has no room for the pages, and the CPU of node 1 is taken.
scene_apply_full() {
	echo 1 >/proc/sys/vm/drop_caches
	start_witness load -m 128 -f 1 -c 0 -P
	start_witness neighbour -m 32 -f 1 -c 1 -P
	fill_node 0 80
	note_state start
	start_applying
	finish_applying
	note_state applied
	undo_and_stop
	stop_load neighbour
	stop_load hog
}

# Nothing shows that the pages cannot move, until numatop tries.
scene_apply_stuck() {
	start_placed load -f 1 -c 0 -m 32 -l pinned
	masks_of "$(pid_of load)" >start.masks
	start_applying
	finish_applying
	masks_of "$(pid_of load)" >applied.masks
	placement load
	attempt undo numatop --undo
	masks_of "$(pid_of load)" >undone.masks
	stop_load load
}

# While the first actor stands still in mid-step, nobody else may move a page.
scene_apply_twice() {
	local pid

	start_misplaced
	pid=$(pid_of load)
	start_applying --migrate-rate 8
	await_step misplaced
	kill -STOP "$actor"
	attempt second numatop --apply -p "$pid"
	attempt auto timeout 60 numatop --auto -p "$pid"
	attempt migrate numatop --migrate -n 3 -p "$pid"
	attempt early numatop --undo
	kill -CONT "$actor"
	finish_applying
	note_state applied
	undo_and_stop
}

# shellcheck disable=SC2086 # The prefix is a command line.
scene_apply_unasked() {
	local pid

	tune perf_event_paranoid 0
	start_misplaced
	pid=$(pid_of load)
	attempt apply $AS_NOBODY numatop --apply -p "$pid"
	attempt auto timeout 60 $AS_NOBODY numatop --auto -p "$pid"
	attempt dry numatop --apply --dry-run -p "$pid"
	attempt check numatop --check -p "$pid"
	attempt advice numatop -n 2 --view advice,pages -p "$pid"
	note_state applied
	stop_load load
}
