#!/usr/bin/env bats
# --listen. test/unit/fleet.c has the rules for series and verdicts, over an hour of intervals.

# shellcheck source=test/cli/serving.bash
source "$BATS_TEST_DIRNAME/serving.bash"

value_of() {
	awk -v name="$1" 'index($0, name) == 1 { print $NF }' page
}

# In a unit or a container, every process of a test belongs to that one service.
needs_lone_processes() {
	brief -p $$ --view placement --format json >out
	figure 'rows[0].service_kind' | grep -qxE 'process|tree' || skip 'needs to run outside any unit or container'
}

has_moved_on() {
	serves interval_seconds && (($(value_of numatop_interval_end) > $1))
}

@test "before the first interval the verdict is unknown, and only the loopback is served" {
	serve --source timer --interval 600
	serves '^numatop_verdict\{source="timer",verdict="unknown"\} 1$'
	contains page 'reason="starting"\} 1$'
	same "$(grep -c '} 1$' page)" 2
	promtool check metrics <page
	same "$(grep -h ":$(printf %04X "$PORT") 0*:0000 0A" /proc/net/tcp* | awk '{ print $2 }')" \
		"0100007F:$(printf %04X "$PORT")"
	run -22 get /elsewhere
	[[ $output == *404* ]]
	run -22 get /metrics -d x
	[[ $output == *405* ]]
	stop_monitor
	same "$(cat out errors)" ''
}

@test "services have series, with their names as text and no command line; the textfile has the same" {
	local name=$'"数\n\xe6' kib

	needs_lone_processes
	start_mgen -k sleep -m 1 -n "$name"
	start_mgen -k sleep -m 1 -n "$name"
	spawn "$MGEN" -k sleep -m 1 -s 600 -n a-secret -n plain >/dev/null
	wait_until grep -qx plain "/proc/$PID/comm"
	serve --source timer --top 10000 --format prometheus -o file.prom
	wait_until serves 'numatop_group_cpu_cores\{source="timer",group="plain",service="plain"[,}]'
	promtool check metrics <page
	same "$(grep -cF 'cpu_cores{source="timer",group="\"数\\n\\xe6",service=' page)" 1
	lacks page 'pid=|a-secret'
	same "$(grep -v '^#' page | sed 's/ [^ ]*$//' | sort | uniq -d)" ''
	wait_until contains file.prom 'service="plain"'
	contains file.prom '^numatop_verdict\{'

	# Page cache counts as available.
	kib=$(awk '/MemFree|Active\(file|Inactive\(file/ { sum += $4 } END { print sum }' /sys/devices/system/node/node0/meminfo)
	near "$(value_of 'numatop_node_memory_available_bytes{source="timer",node="0"}')" $((kib * 1024)) \
		"$(($(value_of 'numatop_node_memory_size_bytes{source="timer",node="0"}') / 5))"
	stop_monitor
	[[ ! -e file.prom ]]
}

@test "IPv6 is served, beside another format" {
	grep -qs '^0\{31\}1 ' /proc/net/if_inet6 || skip 'needs IPv6'
	HOST='[::1]:' serve --source timer --format json
	wait_until serves numatop_node_memory_size_bytes
	stop_monitor
	holds '.[0].view == "groups" and .[1].view == "nodes"'
}

@test "a port in use or a bad address gets one line, and no file is touched" {
	local address

	serve --source none
	echo old >file
	fails_with "Cannot listen on 127.0.0.1:$PORT. Address already in use" \
		numatop --listen "$PORT" --history new.db --format prometheus -o file -f log
	for address in '' 0 65536 http 1x -1 127.0.0.1: '[::1]'; do
		fails_with 'Invalid --listen .* a port from 1 to 65535' numatop --listen="$address" -o file
	done
	for address in '' 0 ::1 '[::1' '[]' 127.0.0.256 name; do
		fails_with 'Invalid --listen .* a numeric address' numatop --listen "$address:$PORT" -o file
	done
	fails_with 'takes no --check' numatop --listen "$PORT" --check
	fails_with 'takes no --sort' numatop --listen "$PORT" --rows 1
	fails_with '--listen has no view areas' numatop --listen "$PORT" --view areas
	same "$(<file) $(echo new.db* log*)" 'old new.db* log*'
}

@test "slow, many and malformed clients stop neither a scrape nor the sampling" {
	serve --source timer -p $$
	wait_until serves interval_seconds
	python3 "$ROOT/test/cli/clients.py" "$PORT" "$MONITOR"
	serves interval_seconds
	wait_until has_moved_on "$(value_of numatop_interval_end)"
	stop_monitor
	same "$(<errors)" ''
}

# numatop lets go of those that have ended, some hundreds at a time.
@test "brief processes leave their rows under their own names" {
	serve --source timer --interval 1 --group none --format json --view processes -o rows
	"$PROGRAMS/tool-churn" storm 1000 0
	wait_until serves interval_seconds
	wait_until has_moved_on "$(date +%s)"
	stop_monitor
	jq -es '[.[].rows[] | select(.comm // "" | test("^c[0-9]+$"))] |
		length > 0 and all(.comm == "c\(.pid)")' rows
	same "$(<errors)" ''
}

@test "a command does not inherit the socket" {
	choose_port
	numatop --source timer --listen "$PORT" -- ls -l /proc/self/fd >out 2>errors
	ls -l /proc/self/fd >own 2>errors
	contains out ' 1 -> .*out$'
	same "$(grep -c socket: out)" "$(grep -c socket: own)"
}

@test "where perf events are refused it goes on with placement, and says so" {
	start_mgen -k sleep -m 16 -n holder
	AS=("$PROGRAMS/tool-contained")
	serve -p "$LOAD"
	wait_until serves '^numatop_node_memory_size_bytes\{source="none"'
	contains page '^numatop_blind\{source="none",reason="no-source"\} 1$'
	contains page '^numatop_blind\{source="none",reason="scope"\} 1$'
	lacks page 'numatop_group_|coverage_ratio'
	promtool check metrics <page
	contains errors '^numatop: Going by placement alone. No source works'
	stop_monitor
	serve -p "$LOAD" --view placement,nodes
	wait_until serves '^numatop_group_placement_resident_bytes\{source="none",group="[^"]*",service='
}

@test "a history that cannot grow is counted, and the server goes on" {
	serve --source timer -p $$ --history history.db
	wait_until serves '^numatop_history_failures_total.* 0$'
	prlimit --pid "$MONITOR" --fsize=4096
	wait_until serves '^numatop_history_failures_total.* ([2-9]|[1-9][0-9])'
	contains page '^numatop_node_memory_size_bytes'
}

@test "a textfile that cannot be replaced gets one warning, and the server goes on" {
	mkdir folder
	serve --source timer -p $$ --format prometheus -o folder/file.prom
	wait_until test -e folder/file.prom
	mv folder moved
	wait_until contains errors "Cannot write to 'folder/file.prom'"
	serves interval_seconds
	wait_until has_moved_on "$(value_of numatop_interval_end)"
	mkdir folder
	wait_until test -e folder/file.prom
	same "$(wc -l <errors)" 1
}

# bats test_tags=slow
@test "while numatop is stuck, a scrape says so and has no old figures" {
	mkfifo pipe
	exec {reader}<>pipe
	OUT=pipe serve --source timer -p $$ --format prometheus
	wait_until serves 'numatop_blind\{source="timer",reason="stalled"\} 1'
	contains page 'verdict="unknown"\} 1$'
	contains page '^numatop_interval_end_timestamp_seconds'
	lacks page 'numatop_(group|node)_'
	promtool check metrics <page
	spawn cat pipe >/dev/null
	wait_until serves numatop_node_memory_size_bytes
	exec {reader}<&-
}

series_of() {
	grep -oE 'service="[^"]*"' "$@" | sort -u
}

# bats test_tags=slow
@test "10,000 brief processes add no service, and one that lasts gets its series" {
	needs_lone_processes
	mkfifo go
	# All that is in scope descends from this shell.
	# shellcheck disable=SC2016 # That shell expands them.
	serve --source timer --format prometheus -- sh -c 'read -r _ <go; "$1" -k sleep -m 1 -s 600 -n lasting >load &
		"$0" storm 10000; touch done; wait' "$PROGRAMS/tool-churn" "$MGEN"
	wait_until serves interval_seconds
	series_of page >first
	echo >go
	adopt load
	PATIENCE=300 wait_until test -e 'done'
	wait_until serves 'service="lasting"'
	stop_monitor || true
	# A brief process is counted only if it has a sample.
	(($(awk '/^numatop_group_processes/ { sum += $NF } END { print sum }' out) >= 500))
	same "$(series_of out | grep -vxFf first | grep -v storm)" 'service="lasting"'
}
