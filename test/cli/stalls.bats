#!/usr/bin/env bats
# STALL% on this machine's own caches, against loads that time themselves. test/bench/stalls.bash
# has every combination.
# shellcheck disable=SC2016 # Code for jq is in single quotes.
# bats file_tags=measures

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# stalls_are_true PATTERN LAYOUT HOT_KIB COLD_PERCENT THREADS: within 5 points of the time that the
# load spends on cold data, less what the same steps take on cached data.
stalls_are_true() {
	local stall

	stall=$("$PROGRAMS/tool-hotcold" "$@" 1 | sed -n 's/^extra_pct //p')
	spawn "$PROGRAMS/tool-hotcold" "$@" 600 >truth
	wait_until grep -qx ready truth
	start_monitor -p "$PID" -s high --interval 0.5
	# The estimate draws on earlier ticks too, so the first are left out.
	wait_until holds 'rows[2:] | total(.samples) >= 4000'
	stop_monitor
	near "$(figure 'rows[2:] | total(.stall_pct * .cores) / total(.cores)')" "$stall" 5
	holds 'rows[2:] | all(.remote_stall_pct == 0)'
	# So the time at memory instructions would not have passed for it.
	holds "rows[2:] | total(.memory_time_pct) / length > $4 + 10"
}

@test "a chase that is half in a hot set stalls for half of its time" {
	needs_one_node
	stalls_are_true chase together 256 50 1
}

# bats test_tags=slow
@test "so does a gather on two threads, whose hot pages are scattered" {
	needs_one_node
	stalls_are_true gather scattered 1024 50 2
}

# bats test_tags=slow
@test "a stream beside a hot set stalls for its own share" {
	needs_one_node
	stalls_are_true stream together 16 20 1
}

# bats test_tags=slow
@test "gzip and a counting loop do not stall, beside a load that does" {
	local zipper counter

	start_mgen -k chase -m 512 -p 0
	spawn bash -c 'exec gzip -9 < <(base64 /dev/urandom) >/dev/null'
	zipper=$PID
	spawn python3 -c $'i = 0\nwhile True: i += 1'
	counter=$PID
	start_monitor -p "$LOAD,$zipper,$counter" -s high --interval 0.5
	wait_until holds "[rows($LOAD), rows($zipper), rows($counter) | total(.samples)] | min >= 1000"
	stop_monitor
	# An interval in which a process had no tick has no figure for it.
	figure '.[] | .rows |= map(select(.stall_pct))' -c >figures
	mv figures out
	holds "[rows($zipper), rows($counter) | total(.stall_pct * .cores) / total(.cores)] | max < 5"
	holds "[rows($zipper), rows($counter) | total(.memory_time_pct * .cores) / total(.cores)] | min > 40"
	holds "rows($LOAD) | total(.stall_pct * .cores) / total(.cores) > 90"
}

# bats test_tags=slow
@test "the rate falls on the whole machine, and a narrow scope keeps it" {
	local rate='.rows[] | select(.pid == $pid) | .samples / (.cores * $line.interval_s)'

	needs_root
	start_mgen -k chase -m 4
	# A CPU's rate follows all that runs on it, so the load takes one for itself.
	taskset -apc "$(last_cpu "$LOAD")" "$LOAD" >/dev/null
	renice -n -20 -p "$(mgen_says tid)" >/dev/null
	numatop --source timer --format json --interval 4 -n 2 -p "$LOAD" >narrow 3>&- &
	local narrow=$!
	# Any new process on that CPU brings the usual rate back for an interval.
	start_monitor --interval 4
	wait_until holds "any(.[1:][]; . as \$line | $rate | between(40; 130))" --argjson pid "$LOAD"
	stop_monitor
	wait "$narrow"
	holds ".[0] as \$line | .[0] | $rate > 180" --argjson pid "$LOAD"
	mv narrow out
	holds ".[1] as \$line | .[1] | $rate > 350" --argjson pid "$LOAD"
}
