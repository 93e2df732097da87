#!/usr/bin/env bats
# One table for a whole run, the rows and columns that it has, and the gate that judges it.
# shellcheck disable=SC2016 # Code for jq is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# Its remote share is 37.5%: 0, 25, 50 and 75 for load0 to load3.
write_known() {
	"$PROGRAMS/tool-perfdata" "${1:-8000}" >perf.data
}

# gate_placing MODE
gate_placing() {
	OMP_NUM_THREADS=2 numatop --source timer -s high --what-if 2 --fail-above whatif_remote_pct=15 \
		-- "$PROGRAMS/placing" "$1" 2
}

@test "the gate fails a first-touch bug, naming its object and line, and passes the fix" {
	local allocated touched

	allocated=$(grep -n ALLOCATES "$ROOT/test/fixtures/placing.c" | cut -d: -f1)
	touched=$(grep -n TOUCHES "$ROOT/test/fixtures/placing.c" | cut -d: -f1)
	run -3 gate_placing serial
	echo "$output" >said
	contains said "^numatop: whatif_remote_pct is .* above 15\. .*placing .*placing.c:$allocated, first touched at placing.c:$touched\.$"
	run -0 gate_placing parallel
}

@test "only a figure that is surely above its limit fails, and any one of several does" {
	write_known
	run -0 numatop -i perf.data --fail-above remote_pct=40
	run -1 numatop -i perf.data --fail-above remote_pct=38
	run -3 numatop -i perf.data --fail-above remote_pct=30
	[[ $output == *'remote_pct is 37.5 '*'load3 (103)'* ]]
	run -3 numatop -i perf.data --fail-above remote_pct=50 --fail-above latency_cycles=100
	run -0 numatop -i perf.data --fail-above remote_pct=10 -p 100
	run -3 numatop -i perf.data --fail-above remote_pct=30 --group comm
}

@test "too few samples, or a figure that the source lacks, is an error and no pass" {
	write_known 64
	# None of 8 loads is remote, which one in 20 runs would show at 31%.
	fails_with 'remote_pct is between 0.0 and .*too few samples' \
		numatop -i perf.data -p 100 --fail-above remote_pct=25 --output out
	write_known 160
	fails_with 'too few samples' numatop -i perf.data --fail-above remote_pct=38 --output out
	fails_with 'does not measure stall_pct' numatop -i perf.data --fail-above stall_pct=9 --output out
	fails_with 'too few samples' numatop --source timer --fail-above stall_pct=99 --output out -- true
}

@test "the command's own failure keeps its status" {
	run -7 numatop --source timer --fail-above stall_pct=0 -- sh -c 'exit 7'
}

# This gate passes any run that it can judge.
LENIENT=(--source timer -s high --fail-above stall_pct=100 --record data --output out)

# is_not_judged REGEX: the run said so in the file "said", and its recording gets no verdict either.
is_not_judged() {
	contains said "cannot judge a run $1"
	fails_with "cannot judge a run $1" numatop -i data --fail-above stall_pct=100 --output out
	numatop --diff data -i data --format json >out
	holds '(rows | length > 0 and all(.change == "unsure")) and any(.[0].notes[]; test("No change is judged"))'
}

# gate_exits STATUS ARGUMENT...
gate_exits() {
	local code=0

	numatop "${LENIENT[@]}" "${@:2}" >/dev/null 2>said || code=$?
	same "$code" "$1"
}

@test "a run whose command is ended by -t or -n is not judged, nor is its recording" {
	gate_exits 1 -t 0.5 -- "$MGEN" -m 1 -s 600
	is_not_judged 'that was cut short'
	gate_exits 1 -n 1 --interval 0.5 -- "$MGEN" -m 1 -s 600
	is_not_judged 'that was cut short'
	numatop --source timer -t 0.5 --record data -- "$MGEN" -m 1 -s 600 >/dev/null 2>&1
	is_not_judged 'that was cut short'
}

@test "nor is a run that a signal ends, even if its command then succeeds" {
	local signal code

	start_mgen -m 1
	for signal in INT TERM HUP; do
		rm -f ready
		spawn env --default-signal "$NUMATOP" "${LENIENT[@]}" -- \
			bash -c 'trap "exit 0" INT TERM HUP; for ((i = 0; ; i++)); do ((i == 50000)) && : >ready; done' 2>said
		wait_until test -e ready
		kill "-$signal" "$PID"
		code=0 && reap "$PID" || code=$?
		same "$code" 1
		is_not_judged 'that was cut short'
	done
	start_monitor --fail-above stall_pct=100 -p "$LOAD" -t 600 --record data 2>said
	let_run "$LOAD" 0.3
	code=0 && stop_monitor || code=$?
	same "$code" 1
	is_not_judged 'that was cut short'
}

@test "nor is a run whose command fails or is killed, and the status is the command's" {
	gate_exits 7 -- sh -c '"$0" -m 1 -s 0.3; exit 7' "$MGEN"
	is_not_judged 'whose command failed'
	gate_exits 137 -- sh -c '"$0" -m 1 -s 0.3; kill -KILL $$' "$MGEN"
	is_not_judged 'whose command failed'
}

@test "a run that lasts as long as it was meant to is judged" {
	gate_exits 0 -t 600 -- "$MGEN" -m 1 -s 0.3
	start_mgen -m 1
	gate_exits 0 -t 0.5 -p "$LOAD"
	numatop -i data --fail-above stall_pct=100 >out
	start_monitor -p "$LOAD" --record data
	let_run "$LOAD" 0.3
	stop_monitor
	numatop -i data --fail-above stall_pct=100 >out
}

@test "a figure that would be 0 for any program is not judged, and a line says what to use" {
	local key

	needs_one_node
	numatop --source timer --objects --record data -- "$MGEN" -m 4 -s 0.3 >/dev/null
	for key in remote_pct remote_stall_pct cross_socket_pct fills_remote_pct; do
		fails_with "$key is always 0 on one node. Use --what-if 2" numatop -i data --fail-above $key=50 --output out
	done
	OMP_NUM_THREADS=1 fails_with '1 busy thread, too few for 2 nodes' numatop --source timer --what-if 2 \
		--fail-above whatif_remote_pct=100 --output out -- sh -c 'exec "$0" serial 1 >/dev/null' "$PROGRAMS/placing"
}

@test "--summary prints once, for all intervals" {
	start_mgen -m 1
	numatop --source timer --summary --format json -p "$LOAD" --interval 0.1 -n 5 >out
	holds 'length == 1 and .[0].interval_s > 0.45 and .[0].rows[0].pid == $pid' --argjson pid "$LOAD"
}

@test "an interrupted run still has its summary" {
	start_monitor --summary
	stop_monitor
	holds 'length == 1'
}

@test "--sort, --rows and --columns shape text, json and csv" {
	local shape=(-i perf.data --sort remote_pct --rows 2 --columns 'remote_pct,comm')

	write_known
	same "$(numatop "${shape[@]}" | sed -n '/^REMOTE%/,$p' | xargs)" 'REMOTE% PROC 75.0 load3 50.0 load2'
	same "$(numatop "${shape[@]}" --format json | jq -c .rows)" \
		'[{"remote_pct":75,"comm":"load3"},{"remote_pct":50,"comm":"load2"}]'
	same "$(numatop "${shape[@]}" --format csv | cut -d, -f5,6 | xargs | tr -d '\r')" \
		'remote_pct,comm 75.00,load3 50.00,load2'
	same "$(numatop "${shape[@]}" --sort -remote_pct --format json | jq -r '.rows[0].comm')" load0
}

@test "an unknown key or a bad value gets one line, and no output file is touched" {
	local bad

	write_known
	echo kept >out
	for bad in --fail-above={nothing=1,remote_pct,remote_pct=,remote_pct=-1,remote_pct=nan,remote_pct=5x} \
		--sort={nothing,-,} --rows={0,x,} --columns={nothing,'comm,',}; do
		fails_with "Invalid ${bad%%=*} " numatop -i perf.data --output out -d dump "$bad"
	done
	fails_with 'needs --what-if' numatop -i perf.data --output out --fail-above whatif_remote_pct=1
	same "$(<out)" kept
	[[ ! -e dump ]]
}
