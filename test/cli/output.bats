#!/usr/bin/env bats
# The shape of JSON, text and the dump.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# The words of the heading that follows the first line to match a regex.
heading_after() {
	grep -m 1 -A 1 -E "$2" "$1" | tail -n 1 | xargs
}

begins_with() {
	[[ "$1 " == "$2 "* ]] || fail "Got:      $1" "Expected: $2 ..."
}

@test "JSON has one object on each line, with the documented keys" {
	start_mgen -k chase -t 1
	start_monitor -p "$LOAD" --view processes,threads,areas,nodes
	wait_until holds 'view("areas") | rows | total(.samples) > 20'
	stop_monitor
	same "$(figure length)" "$(wc -l <out)"
	holds 'all(.schema == 1 and .source == "timer" and .interval_s > 0 and
		(.time | test("^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3}Z$")) and
		(.samples | [.total, .memory, .unresolved, .lost] | all(type == "number")))'
	holds 'rows | all(has_keys(["samples", "local", "remote", "remote_pct", "latency_cycles",
		"latency_ns", "probe_ns", "cross_socket_pct"]))'
	holds 'view("processes") | rows | all(has_keys(["pid", "comm", "cpu_pct", "rma", "lma", "cpi"]))'
	holds "view(\"threads\") | rows($LOAD) | any(.tid == $(mgen_says tid) and .comm == \"worker0\")"
	holds "view(\"areas\") | rows($LOAD) | any(.start == \"$(buffer_start local)\" and
		.size == 16777216 and .access_pct > 0 and (.name | type) == \"string\")"
	holds 'view("nodes") | rows | all(has_keys(["node", "cpus", "mem_total"]))'
}

@test "what was not measured is null in JSON and a dash in text, never 0" {
	start_mgen -k sleep -m 1
	brief -p "$LOAD" --format json >out
	holds 'rows | length == 1 and (.[0] | .samples == 0 and .remote_pct == null and
		.latency_ns == null and .latency_cycles == null and .probe_ns == null)'
	brief -p "$LOAD" >text
	for title in 'REMOTE%' 'LAT(ns)'; do
		same "$(awk -v title="$title" -v pid="$LOAD" '$1 == pid { print $column }
			$1 == "PID" { for (i = 1; i <= NF; i++) if ($i == title) column = i }' text)" -
	done
}

@test "the timer claims no latency, and no counts without counters" {
	start_mgen -k chase -m 1
	start_monitor -p "$LOAD"
	wait_until holds 'rows | total(.samples) > 20'
	stop_monitor
	holds 'rows | all([.latency_ns, .latency_cycles, .kernel_pct, .remote_cache] | all(. == null))'
	holds 'all(.fills or (.rows | all(.rma == null and .lma == null)))'
}

@test "with one node every access is local, and a note says why" {
	needs_one_node
	start_mgen -k chase -m 1
	start_monitor -p "$LOAD"
	wait_until holds 'rows | total(.local) > 20'
	stop_monitor
	holds 'rows | map(select(.local > 0)) | all(.remote == 0 and .remote_pct == 0)'
	holds 'all(.notes | any(startswith("One node")))'
}

@test "with one node there is no advice, and text says so" {
	needs_one_node
	brief --view advice >text
	if grep -qw hypervisor /proc/cpuinfo; then
		contains text '^No advice for \[machine\].* virtual machine with one node'
	else
		contains text '^Nothing to advise'
	fi
}

@test "without a terminal the output is plain text, as with -b" {
	start_mgen -k sleep -m 1 -t 2
	for flag in -o- -b --batch --format=text; do
		brief "$flag" -p "$LOAD" >text 2>stderr
		contains text 'source timer'
		contains text '^Monitoring 1 process(es)? and 3 threads'
		contains text "^ *$LOAD mgen "
		lacks text '[[:cntrl:]]'
		same "$(<stderr)" ''
	done
}

@test "the dump keeps the original's summary lines, header words and column order" {
	start_mgen -k sleep -m 1
	echo stale >dump
	brief -p "$LOAD" --view processes,threads,areas,nodes -d dump >/dev/null
	same "$(head -n 1 dump)" ''
	lacks dump 'stale|[[:cntrl:]]'
	begins_with \
		"$(heading_after dump '^\*\*\* Monitoring 1 processes and 1 threads \(interval: [0-9]+\.[0-9]s\)$')" \
		'PID PROC RMA(K) LMA(K) RMA/LMA CPI *CPU%%'
	begins_with \
		"$(heading_after dump "^\*\*\* Monitoring all threads in \"mgen\" \($LOAD\) \(interval: ")" \
		'LWP RPI(K) LPI(K) RMA(K) LMA(K) RMA/LMA CPI CPU%%'
	begins_with \
		"$(heading_after dump "^\*\*\* Monitoring memory areas \(pid: $LOAD, AVG.LAT: .*, interval: ")" \
		'ADDR SIZE ACCESS%% LAT(ns) DESC'
	begins_with "$(heading_after dump '^\*\*\* Node Overview \(interval: ')" \
		'NODE MEM.ALL MEM.FREE RMA(K) LMA(K) RMA/LMA CPU%%'
	contains dump "^$(printf '%10s%15s' "$LOAD" mgen)( +[-~0-9.]+){5}"
}

@test "the dump has a table for each interval and a row for each task, with no terminal" {
	start_sleepers 60
	unset TERM
	LINES=24 brief -n 2 -p "$SCOPE" -d dump </dev/null >/dev/null
	same "$(grep -c '^\*\*\* Monitoring 60 processes' dump)" 2
	same "$(grep -c ' sleeper ' dump)" 120
	same "$(grep -vE '^(\*|$)' dump | awk '{ print NF, length }' | sort -u | wc -l)" 1
}
