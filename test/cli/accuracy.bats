#!/usr/bin/env bats
# The timer source's figures, against what the workload measured itself.
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.
# bats file_tags=measures

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# At a share of 20%, 6000 independent samples have a standard deviation of 0.52 points. The first
# interval is left out: a CPU that was idle starts with a long period, so its first samples are heavy.
split_is_found() {
	local side share

	# Buffers that a large cache holds would leave little of the time at memory instructions.
	start_mgen -k "$1" -p 20 -t 2 -m 256
	start_monitor -s high -p "$LOAD" --view areas,processes --interval 0.25
	wait_until holds 'view("areas")[1:] | rows | total(.samples) >= 6000'
	stop_monitor
	kill -TERM "$LOAD"
	reap "$LOAD"

	for side in local remote; do
		share=$(figure 'view("areas")[1:] | map((.rows | total(.local + .remote)) as $weight |
				{$weight, share: (.rows | total(select(.start == $start) | .access_pct))}) |
			total(.weight * .share) / total(.weight)' --arg start "$(buffer_start "$side")")
		echo "$1, $side buffer: $share, truth: $(mgen_says time_pct)"
		near "$share" "$(mgen_says time_pct | sed -E "s/.*$side ([0-9.]+).*/\1/")" 3
	done
	holds 'view("processes") | rows | total(.samples * (.memory_time_pct // 0)) / total(.samples) > 80'
}

# rows_are_sane COMMAND...: one that works on its data until it is ended.
rows_are_sane() {
	spawn "$@" >/dev/null
	local pid=$PID before ran

	# It runs only while it is watched, so the kernel's count of its time is ours too.
	let_run "$pid" 0.1
	freeze "$pid"
	before=$(run_time "/proc/$pid/stat")
	start_monitor -s high -p "$pid" --view processes,areas --interval 0.25
	kill -CONT "$pid"
	wait_until holds "view(\"processes\") | rows($pid) | total(.samples) >= 800"
	freeze "$pid"
	ran=$(jq -n "$(run_time "/proc/$pid/stat") - $before")
	wait_until holds 'view("processes") | total(.interval_s * .cpus_online * (.rows | total(.cpu_pct)) / 100)
		/ $ran | between(0.8; 1.2)' --argjson ran "$ran"
	stop_monitor
	figure 'view("processes") | "\(total(.samples.total)) samples, \(total(.samples.memory)) memory,"
		+ " \(total(.samples.unresolved)) unresolved"'
	figure 'view("areas") | rows | "\(total(select(.start == null).samples)) in no known area"'
	holds 'view("processes") | total(.samples.memory) > 0.25 * total(.samples.total)'
	holds 'all(.samples | .memory + .unresolved <= .total)'
	holds "rows | all(.pid == $pid and .local + .remote <= .samples)"
	holds 'view("areas") | rows | map(select(.name != "[unknown]")) |
		all((.start | test("^0x[0-9a-f]+000$")) and .size % 4096 == 0)'
	# Each share is rounded to two decimals.
	holds 'view("areas") | all(.rows | total(.access_pct) <= 100.01 + 0.005 * length)'
	holds '(view("areas") | rows | total(select(.start).samples)) >
		0.8 * (view("processes") | rows | total(.samples))'
	holds 'view("areas") | rows | any(.samples > 0 and (.name | test("heap|anon")))'
}

@test "a pointer chase's time is split between its buffers" {
	split_is_found chase
}

# bats test_tags=slow
@test "a random gather's time is split between its buffers" {
	split_is_found gather
}

# bats test_tags=slow
@test "a random scatter's time is split between its buffers" {
	split_is_found scatter
}

# bats test_tags=slow
@test "a binary search's time is split between its buffers" {
	split_is_found search
}

# bats test_tags=slow
@test "a stream's time is split between its buffers" {
	split_is_found stream
}

# bats test_tags=slow
@test "memcpy's time is split between its buffers" {
	split_is_found memcpy
}

@test "a loop of arithmetic gives next to no memory samples" {
	start_mgen -k alu -m 1 -t 2
	start_monitor -s high -p "$LOAD"
	wait_until holds 'total(.samples.total) >= 1500'
	stop_monitor
	figure '"\(total(.samples.memory)) of \(total(.samples.total))"'
	holds 'total(.samples.memory) < 0.03 * total(.samples.total)'
}

# bats test_tags=slow
@test "sort gives sane rows" {
	# Merging an endless input keeps one process comparing lines.
	rows_are_sane bash -c 'exec sort -m -g <(seq inf) <(seq inf)'
}

# bats test_tags=slow
@test "xz gives sane rows" {
	rows_are_sane bash -c 'exec xz -T1 -3 < <(seq inf)'
}

# bats test_tags=slow
@test "Python gives sane rows" {
	local python

	python=$(python3 -c 'import sys; print(sys.executable)')
	# It keeps its objects. Python unmaps the arenas of freed ones, and how many of those are gone
	# before they are looked up, to be listed as [unknown], is a matter of timing.
	rows_are_sane "$python" -c 'words = {str(i): i for i in range(100000)}
while True: sorted(words, key=lambda word: -words[word])'
}

# bats test_tags=slow
@test "Node.js gives sane rows" {
	rows_are_sane node -e 'for (const m = new Map();;) m.set(Math.random() * 5e5 | 0, [m.size])'
}

@test "a command's CPU time is what it measured itself" {
	local seconds

	numatop --source timer --format json --interval 1000 --view processes,threads -- \
		sh -c 'exec "$0" -k alu -m 1 -d 50 -s 0.6 >truth' "$MGEN" >out
	seconds=$(sed -n 's/^cpu_seconds //p' truth)
	near "$(figure '.[0] | .rows[0].cpu_pct / 100 * .cpus_online * .interval_s')" "$seconds" 0.05
	near "$(figure '.[1] | .rows[0].cpu_pct / 100 * .interval_s')" "$seconds" 0.05
}

@test "the first interval has only its own CPU time, for a process and each thread" {
	local task tids
	local -A before

	start_mgen -k alu -m 1 -t 2
	mapfile -t tids < <(mgen_says tid)
	wait_until has_run "/proc/$LOAD/stat" 0.4
	freeze "$LOAD"
	before[$LOAD]=$(run_time "/proc/$LOAD/stat")
	for task in "${tids[@]}"; do
		before[$task]=$(run_time "/proc/$LOAD/task/$task/stat")
	done

	# The end of the command ends the interval.
	mkfifo gate
	start_monitor -p "$LOAD" --interval 1000 --view processes,threads -- cat gate
	kill -CONT "$LOAD"
	let_run "$LOAD" 0.5
	freeze "$LOAD"
	: >gate
	reap "$MONITOR"

	near "$(figure ".[0] | .cpus_online * .interval_s * ([.] | rows($LOAD)[0].cpu_pct) / 100 +
		${before[$LOAD]}")" "$(run_time "/proc/$LOAD/stat")" 0.05
	for task in "${tids[@]}"; do
		near "$(figure ".[1] | .interval_s * (.rows[] | select(.tid == $task).cpu_pct) / 100 +
			${before[$task]}")" "$(run_time "/proc/$LOAD/task/$task/stat")" 0.05
	done
}

@test "the probe reads a latency that memory could have" {
	start_mgen -k chase
	start_monitor -p "$LOAD"
	wait_until holds 'rows | map(.probe_ns | numbers) | length >= 5'
	stop_monitor
	figure 'rows | map(.probe_ns) | @text'
	holds 'rows | map(.probe_ns | numbers) | min | between(30; 1000)'
}
