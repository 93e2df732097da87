#!/usr/bin/env bats
# The placement view, services, and runs with no source. The guest tests have several nodes.
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.
# shellcheck disable=SC2030,SC2031,SC2119 # Each test sets AS for itself.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/screen.bash"

MIB=1048576

# start_resident ARGUMENT...: sets LOAD, and FAMILY: it and its children, for -p.
start_resident() {
	local truth

	truth=$(mktemp truth.XXXXXX)
	spawn "${AS[@]}" "${RESIDENT:-$PROGRAMS/tool-resident}" "$@" >"$truth"
	LOAD=$PID
	wait_until grep -qx ready "$truth"
	FAMILY=$( (echo "$LOAD" && pgrep -P "$LOAD") | paste -sd ,)
}

# list ARGUMENT...: one interval with no source, to the file "out".
list() {
	numatop --source none --format json -n 1 --interval 0.05 "$@" >out
}

numastat_mib() {
	numastat -p "$1" | awk '$1 == "Total" { print $NF }'
}

@test "an idle process has its memory by kind, its names and its settings" {
	start_resident private:24 shared:16 file:8
	taskset -pc 0 "$LOAD"
	list -p "$LOAD"
	near "$(figure "rows[0].resident / $MIB")" "$(numastat_mib "$LOAD")" 0.02
	holds "rows[0] | (.resident_private / $MIB | between(24; 25)) and .resident_shared == 16 * $MIB
		and (.resident_file / $MIB | between(8; 14)) and .resident_huge == 0 and .estimated == null
		and (.resident_by_node | add) == .resident"
	holds 'rows[0] | .user == $user and (.cmdline | endswith("tool-resident private:24 shared:16 file:8"))
		and .cpus_allowed == "0" and .policy == "default" and .mems_allowed == $mems' \
		--arg user "$(id -un)" --arg mems "$(sed -n 's/^Mems_allowed_list:\t//p' "/proc/$LOAD/status")"
	holds '.[0] | .view == "placement" and .source == "none" and .interval_s > 0 and .samples.total == null'
}

@test "a large process is estimated within 2% and marked, however sparse it is" {
	local layout

	for layout in 'private:300 shared:100' 'sparse:300 shared:100'; do
		# shellcheck disable=SC2086 # The layout is meant to split.
		start_resident $layout
		list -p "$LOAD"
		near "$(figure "rows[0].resident / $MIB")" "$(numastat_mib "$LOAD")" 8
		near "$(figure "rows[0].resident_shared / $MIB")" 100 2
		holds 'rows[0] | (.estimated | index("resident_by_node")) and .policy == "default"'
		kill "$LOAD"
	done
}

@test "a process whose first thread has exited still has its memory" {
	start_resident -t 0 -x private:24
	wait_until has_ended "$LOAD"
	list -p "$LOAD"
	holds "rows[0] | (.resident_private / $MIB | between(24; 25)) and .policy == \"bind:0\" and .threads == 1"
}

@test "in a group, shared memory and pages from before a fork count once" {
	start_resident -c 4 private:20 shared:32
	list -p "$FAMILY"
	holds "rows | total(.resident_shared) == 64 * $MIB and total(.resident_private) > 100 * $MIB"
	list -p "$FAMILY" --group comm
	holds "rows | length == 1 and (.[0] | .processes == 5 and .resident_shared == 32 * $MIB
		and (.resident_private / $MIB | between(20; 21.5)))"
	list -p "$FAMILY" --group user --view areas
	holds "rows | map(select(.size == 32 * $MIB) | [.kind, .processes, .resident]) == [[\"shared\", 5, 32 * $MIB]]"
	holds "rows | map(select(.size == 20 * $MIB) | .processes) == [1, 1, 1, 1, 1]"
}

@test "a process's areas include those that took no sample" {
	start_resident private:12 shared:6
	brief -p "$LOAD" --view areas --format json >out
	holds "rows | map(select(.size == (12, 6) * $MIB) | [.kind, .resident / $MIB, .samples, .remote_pct])
		== [[\"private\", 12, 0, null], [\"shared\", 6, 0, null]]"
	start_mgen -k gather -m 16
	start_monitor -p "$LOAD" --view areas
	wait_until holds "rows | any(.start == \"$(buffer_start local)\" and .samples > 0)"
	stop_monitor
	holds 'all(.rows | map(.start // empty) | length == (unique | length))'
}

@test "with no source, threads have their run time, affinity and policy" {
	start_resident -t 0 private:1
	list -p "$LOAD" --view threads
	holds 'rows | sort_by(.tid) | map([.policy, .vcpu, .samples]) == [["default", false, null], ["bind:0", false, null]]'
	start_mgen -k gather -m 1 -t 2
	spawn "$NUMATOP" --source none --format json --interval 0.3 --view threads >out
	wait_until holds "any(.rows | map(select(.pid == $LOAD and .cpu_pct > 5 and .cpus_allowed)) | length == 2)"
}

@test "where perf events are forbidden, the views that need no samples still work" {
	needs_one_node
	start_resident private:300
	AS=("$PROGRAMS/tool-contained")
	numatop -p "$LOAD" -n 1 --interval 0.05 --view placement --format json >out
	holds '.[0] | .source == "none" and (.notes | any(test("denies perf_event_open")))'
	near "$(figure "rows[0].resident / $MIB")" "$(numastat_mib "$LOAD")" 6
	run -2 numatop -n 1
	[[ $output == *'--source none'* ]]
	run -2 numatop -n 1 --format prometheus
}

@test "--diff refuses recordings that have no samples" {
	numatop --source none -n 1 --interval 0.05 -p $$ --record data >out
	fails_with 'a run with --source none has no samples' numatop -b -i data --diff data
}

@test "--source none refuses what needs samples" {
	fails_with 'view functions needs samples' numatop --source none -b --view functions
	fails_with '--migrate does not go' numatop --source none --migrate -p 1
	fails_with '--call-graph does not go' numatop --source none --call-graph dwarf
	list -p $$ --view placement,functions
	holds 'view("functions")[0] | .rows == [] and (.notes[0] | test("needs samples"))'
}

@test "an ordinary user sees their own processes, and is told so" {
	start_resident private:1
	local others=$LOAD
	become_user
	install -m 755 "$PROGRAMS/tool-resident" .
	RESIDENT=./tool-resident start_resident private:300 shared:20
	list --view placement,devices
	holds "view(\"placement\") | (rows($others) == []) and (rows($LOAD)[0] | .user == \"${AS[2]}\"
		and (.resident_private / $MIB | between(297; 303)))"
	holds '.[0].notes | any(test("only your own"))'
}

# with_file PATH REPLACEMENT ARGUMENT...: as list, with something else in the place of a file of /proc.
with_file() {
	needs_root
	unshare -m true || skip "needs a mount namespace"
	AS=(unshare -m sh -c 'mount --bind "$1" "$0" && shift && exec "$@"' "$1" "$2")
	list "${@:3}"
}

@test "a file that says nothing costs only its own figure" {
	start_resident private:8
	touch empty
	with_file "/proc/$LOAD/cmdline" empty -p "$LOAD,$$"
	holds "(rows($LOAD)[0] | .cmdline == null and .resident > 8 * $MIB) and rows($$)[0].cmdline"
	with_file "/proc/$LOAD/status" empty -p "$LOAD,$$"
	holds "(rows($LOAD)[0] | .resident == null and .resident_by_node == null and .user == null and .cpus_allowed)
		and rows($$)[0].resident > 0 and (.[0].notes[0] | test(\"memory of 1 process could not\"))"
}

@test "a process that holds up its reader costs only its own figures" {
	start_resident private:8
	cc -shared -fPIC -O1 -o stuck.so "$ROOT/test/fixtures/stuck.c"
	AS=(env LD_PRELOAD=./stuck.so "STUCK_ON=/proc/$LOAD/cmdline" "ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0")
	list -p "$LOAD,$$"
	holds "rows($LOAD)[0].resident == null and rows($$)[0].resident > 0"
	holds '.[0].notes[0] | test("memory of 1 process could not")'
}

@test "processes that die while they are read cost only their own figures" {
	start_resident private:8
	list --group service --view placement,devices,threads,groups -n 15 -p "$LOAD" -- \
		sh -c 'while :; do sleep 0.02 & sleep 0.01; done'
	holds "view(\"placement\") | length == 15 and all(.rows | any(.resident_private > 8 * $MIB))"
}

@test "a command line stays text in every format" {
	local odd=$'=1+1 "q\\ %s%n \e[2J new\nline half\xe6\x95 数据库' format
	local shown='=1+1 "q\ %s%n \x1b[2J new\nline half\xe6\x95 数据库 600'

	spawn bash -c 'exec -a "$0" sleep 600' "$odd"
	wait_until grep -qx sleep "/proc/$PID/comm"
	for format in text json csv; do
		numatop --source none -n 1 --interval 0.05 -p "$PID" --format $format -d dump >out
		tr -d '\r' <out >$format
		lacks $format '[[:cntrl:]]'
		iconv -f UTF-8 -t UTF-8 $format >/dev/null
	done
	grep -qF -- "$shown" text
	grep -qF -- "$shown" dump
	grep -qF -- ",\"'${shown/\"/\"\"}\"," csv
	same "$(jq -r '.rows[0].cmdline | split(" half")[0]' json)" "${odd% half*}"
	open_screen 200x24 --source none -p "$PID"
	eventually grep -qF -- "$shown" screen
	quit
}

@test "Prometheus gets each node's bytes, capped, with the rest summed" {
	start_resident -c 4 shared:32
	numatop --source none -n 1 --interval 0.05 -p "$FAMILY" --format prometheus --top 2 >prom
	promtool check metrics <prom
	same "$(awk '/^numatop_placement_shared_bytes/ { sum += $2; pids[substr($1, 1, index($1, ",comm"))] }
		END { print sum, length(pids) }' prom)" "$((64 * MIB)) 3"
	contains prom '^numatop_placement_resident_bytes\{source="none",pid="\[other\]",comm="\[other\]",node="[0-9]+"\} [1-9]'
	lacks prom 'remote_ratio.*other|samples_total'
	same "$(grep -c '^numatop_machine_reclaimed_pages_per_second{source="none"} ' prom)" 1
	contains prom '^numatop_node_page_cache_bytes'
	contains prom '^numatop_interval_end_timestamp_seconds'
}

@test "a recording holds the same figures, whatever was shown while it was made" {
	local views=placement,devices,nodes,threads

	start_resident -c 2 -t 0 private:4 shared:8
	list -p "$FAMILY" --view $views --group service --record none.data
	numatop -i none.data --view $views --group service --format json >replayed
	# A recording keeps no arguments of these processes.
	holds 'map(.rows | map(del(.cmdline))) == ($replayed | map(.rows | map(del(.cmdline)))) and (view("placement") | rows | length > 0)' --slurpfile replayed replayed
	numatop -i none.data -p "$LOAD" --format json >out
	holds ".[0].view == \"placement\" and (rows | map(.pid) == [$LOAD])"
	brief -p "$FAMILY" --record timer.data >/dev/null
	numatop -i timer.data --view placement --group comm --format json >out
	holds "rows | map([.processes, .resident_shared]) == [[3, 8 * $MIB]]"
	numatop -i "$ROOT/test/fixtures/version1.data" --view placement --format json >out
	holds '.[0] | .rows == [] and (.notes[0] | test("does not hold"))'
}

@test "a recording of a command keeps its last placement after it has ended" {
	numatop --source none --interval 0.1 --record data --output log -- \
		timeout 1 "$PROGRAMS/tool-resident" shared:8 >/dev/null || (($? == 124))
	numatop -i data --format json >out
	holds "rows | map(select(.comm == \"tool-resident\") | [.resident_shared, .exited]) == [[8 * $MIB, true]]"
}

@test "the screen leads from placement to a process's nodes, areas and threads, and groups in place" {
	start_resident -c 2 shared:8
	open_screen 80x24 --source none -p "$FAMILY"
	see 'nothing is sampled' 'Placement of memory and threads \(' "^ *$LOAD tool-resident .* [0-9]{10} " 'G Group'
	lacks screen 'Code|Why'
	press g
	see 'by comm' '^tool-resident +3 '
	press l
	see "^ *$LOAD +3 [0-9A-F]+ +8M .*zero"
	press b
	see 'by comm' '^tool-resident +3 '
	press Enter
	see 'In the group tool-resident'
	press Enter
	see 'on each node' '^COMMAND +/' '^POLICIES +default'
	press Enter
	see 'Monitoring all threads' AFFINITY
	quit
}

@test "U, D and N open from the home window, and fill at once" {
	start_resident private:24
	open_screen 80x24 -p "$LOAD" --interval 600
	press u
	see "^ *$LOAD tool-resident .* [0-9.]+M [0-9]{10} "
	press d
	see 'Devices and their nodes' 'IRQS.ON'
	press n Enter
	see 'Page cache: +[0-9.]+[KMG]' '^LARGEST +.* [0-9.]+M'
	quit
}
