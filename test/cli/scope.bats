#!/usr/bin/env bats
# Which processes are watched, and under which names.
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

@test "the whole machine is the default" {
	start_mgen -k chase -m 1
	start_monitor
	wait_until holds "rows($LOAD) | any(.comm == \"mgen\" and .samples > 0)"
	stop_monitor
	holds 'rows | all(.pid > 0)'
}

@test "-p takes pids and names, and leaves out the rest" {
	local by_pid by_name

	start_mgen -k chase -m 1 -d 30
	by_pid=$LOAD
	start_mgen -k chase -m 1 -d 30 -n "named$BASHPID"
	by_name=$LOAD
	start_mgen -k chase -m 1 -d 30
	start_monitor --pid "$by_pid,named$BASHPID"
	wait_until holds "rows | map(select(.samples > 0).pid) | contains([$by_pid, $by_name])"
	stop_monitor
	holds "rows | map(.pid) | unique == ([$by_pid, $by_name] | sort)"
}

@test "a name also takes in processes that start later, and may be longer than the kernel keeps" {
	local name=$BASHPID-with-a-long-name

	start_mgen -k sleep -m 1 -n "$name"
	start_monitor -p "$name"
	start_mgen -k chase -m 1 -n "$name"
	wait_until holds "rows($LOAD) | total(.samples) > 0"
	stop_monitor
}

@test "batch mode ends when the last pid has" {
	start_mgen -k chase -m 1
	start_monitor -p "$LOAD"
	wait_until holds 'rows | total(.samples) > 0'
	kill "$LOAD"
	reap "$LOAD"
	reap "$MONITOR"
	holds "rows($LOAD) | last.exited"
}

@test "a process that was named by its pid has a last row, even if it ends without a sample" {
	local sleeper

	# A tick can land in the exit itself, and that run is not the case in question.
	for _ in {1..20}; do
		spawn sleep 600
		sleeper=$PID
		start_monitor -p "$sleeper"
		wait_until holds "rows($sleeper) | length > 0"
		freeze "$MONITOR"
		kill "$sleeper"
		reap "$sleeper" || true
		kill -CONT "$MONITOR"
		reap "$MONITOR"
		holds "rows($sleeper) | last.exited"
		(($(figure 'total(.samples.total)') > 0)) || break
	done
	holds "total(.samples.total) == 0 and (rows($sleeper) | last.cpu_pct == null)"
}

@test "a command's exit status is ours" {
	run -0 numatop -- true
	run -42 numatop -- sh -c 'exit 42'
	run -137 numatop -- sh -c 'kill -KILL $$'
}

@test "a command keeps its arguments, input, output, signal mask and limits" {
	local script='cat; printf "<%s>" "$@"; echo; ulimit -Sn; exec grep SigBlk /proc/self/status'

	ulimit -Sn 500
	echo input | sh -c "$script" sh -n 'a b' -- >expected
	echo input | numatop --interval 1000 -- sh -c "$script" sh -n 'a b' -- >out
	same "$(head -n 4 out)" "$(<expected)"
}

@test "a command's children and grandchildren count, and strangers do not" {
	start_mgen -k chase -m 1 -d 30 -n stranger
	start_monitor -- sh -c '"$0" -k chase -m 1 -s 600 -n child >child &
		("$0" -k chase -m 1 -s 600 -n grandchild >grandchild; true); wait' "$MGEN"
	adopt child
	adopt grandchild
	wait_until holds '["child", "grandchild"] - (rows | map(select(.samples > 0).comm)) == []'
	stop_monitor
	holds 'rows | all(.comm != "stranger")'
}

@test "a command does not outlive the run" {
	start_monitor -- sh -c 'echo $$ >pid; exec sleep 600'
	wait_until test -s pid
	stop_monitor
	wait_until has_ended "$(<pid)"
}

@test "tasks that exit at once are counted, and do not disturb the samples after them" {
	start_mgen -k chase -m 1 -d 50
	touch wanted
	start_monitor -s high -p "$LOAD" --view processes,areas -- sh -c \
		'while [ -e wanted ]; do "$0" -k gather -m 1 -s 0.01 -n brief >/dev/null; done' "$MGEN"
	wait_until holds 'view("processes") | rows |
		map(select(.comm == "brief" and .exited and .cpu_pct > 0)) | length >= 10'
	wait_until holds "view(\"areas\") | rows($LOAD) | total(.samples) >= 300"
	rm wanted
	reap "$MONITOR"
	holds 'rows | all(.pid | between(1; 4194303))'
	holds "view(\"areas\") | rows($LOAD) | total(select(.size == 1048576).samples) >
		0.9 * total(.samples)"
}

@test "after exec a process has its new name and none of its old figures" {
	spawn bash -c 'trap "exec \"\$0\" -k alu -m 1 -s 600 -n after >/dev/null" USR1
		: >trapped; while :; do :; done' "$MGEN"
	local pid=$PID

	wait_until test -e trapped
	# Both programs run within one interval, which the end of the command ends.
	mkfifo gate
	start_monitor -s high -p "$pid" --view processes,areas --interval 1000 -- cat gate
	let_run "$pid" 0.5
	kill -USR1 "$pid"
	wait_until grep -qx after "/proc/$pid/comm"
	let_run "$pid" 0.1
	: >gate
	reap "$MONITOR"
	holds "view(\"processes\") | rows($pid) | map(select(.exited | not).comm) == [\"after\"]"
	holds 'view("areas") | rows | map(select(.name | test("bash")).comm) | unique == ["bash"]'
}

@test "a process that renames itself shows its current name" {
	mkfifo gate
	spawn bash -c 'read -r <gate; printf renamed >/proc/self/comm; read -r <gate'
	local pid=$PID

	start_monitor -p "$pid" --view processes,threads
	wait_until holds 'rows | any(.comm == "bash")'
	exec 5<>gate
	echo >&5
	wait_until holds '.[-2:] | rows | map(.comm) == ["renamed", "renamed"]'
	stop_monitor
}
