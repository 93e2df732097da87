#!/usr/bin/env bats
# The timer on ordinary compiled code, against loops that time themselves. `test/bench/run loops` has
# the whole suite.
# shellcheck disable=SC2016 # Code for jq is in single quotes.
# bats file_tags=measures,slow

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"

# measure LOOP BUILD CACHED_KIB LARGE_MIB: sets TRUTH, STALL, LOW, HIGH, UNRESOLVED and STEP_NS.
measure() {
	BUILD=$PROGRAMS timeout "$PATIENCE" "$ROOT/test/loops/measure" "$@" >figures </dev/null
	read -r TRUTH STALL LOW HIGH UNRESOLVED _ STEP_NS <figures
	echo "$*: $(<figures)"
}

is_true() {
	awk "BEGIN { exit !($1) }" || fail "False: $1"
}

# A neighbour can slow either of a loop's own timings, so one of three tries has to hold.
@test "STALL% is within 10 points of each quick loop's own timing, with or without optimisation" {
	local loop try tried=0

	while read -ra loop; do
		for try in 1 2 3; do
			measure "${loop[@]:0:4}"
			near "$STALL" "$TRUTH" 10 && is_true "$UNRESOLVED < 5 && $LOW - 3 <= $TRUTH && $TRUTH <= $HIGH + 3" && break
			((try < 3))
		done
		tried=$((tried + 1))
	done < <(grep ' quick$' "$ROOT/test/loops/suite")
	((tried >= 6))
}

@test "a chase that takes a miss's time for a step is not called cached, whatever size the cache is said to have" {
	local mib slow=0

	for mib in 8 24 256; do
		measure chase gcc-O2 1024 "$mib"
		is_true "$STEP_NS < 90" 2>/dev/null && continue
		is_true "$HIGH > 90 && ($slow < 1 || $STALL > 85)"
		slow=$((slow + 1))
	done
	((slow > 0))
}

@test "the first-touch bug fails the gate without optimisation too, and that build is no better" {
	local level

	for level in 0 2; do
		mkdir "O$level"
		cc "-O$level" -g -fopenmp -o "O$level/placing" "$ROOT/test/fixtures/placing.c"
		OMP_NUM_THREADS=2 run -3 numatop --source timer -s high --what-if 2 --record "O$level/data" \
			--fail-above whatif_remote_pct=25 -- "O$level/placing" serial 1.5
	done
	numatop --what-if 2 --diff O2/data -i O0/data --format json >out
	holds 'rows | length == 1 and all(.change == "same" or .change == "unsure")'
}

@test "32-bit code is followed" {
	cc -m32 -O0 -static -nostdlib -fno-pie -x c -o narrow - <<-'END'
		static unsigned int next[1 << 26];
		void _start(void)
		{
			for (unsigned int i = 0; i < 1 << 26; i += 1024)
				next[i] = 1;
			asm volatile("int $0x80" : : "a"(4), "b"(1), "c"("ready\n"), "d"(6));
			for (unsigned int at = 1;;)
				at = at * 1664525 + 1013904223 + next[at >> 6];
		}
	END
	spawn ./narrow >said
	wait_until grep -qx ready said
	numatop --source timer --format json -n 1 -p "$PID" >out
	holds '.[0] | .rows[0].stall_pct > 80 and .samples.unresolved < 0.05 * .samples.total'
}

build_stalling() {
	cc "-O$1" -g -D_GNU_SOURCE -pthread -o stalling "$ROOT/test/fixtures/stalling.c"
}

@test "three arrays that a loop reads alike get a third of its ticks each" {
	local level

	for level in 0 2; do
		build_stalling "$level"
		numatop --source timer -s high --objects --view objects --summary --format json --output out \
			-- ./stalling arrays >/dev/null
		holds 'rows | map(select(.size > 6e7).access_pct) | add as $all
			| length == 3 and all(. / $all | between(0.25; 0.42))'
	done
}

@test "time on a contended line is a stall, and the line's writers and fields are named" {
	(($(nproc) > 1)) || skip "needs two CPUs"
	build_stalling 2
	spawn ./stalling false >/dev/null
	numatop --source timer --format json -n 1 -p "$PID" --view processes,sharing >out
	holds 'view("processes") | rows[0].stall_pct > 60'
	holds 'view("sharing") | rows | all(.sharing == "false" and .writes > 0) and (map(.tid) | unique | length == 2)
		and (map(.field) | sort) == ["reads", "writes"]'
	kill "$PID"
	spawn ./stalling padded >/dev/null
	numatop --source timer --format json -n 1 -p "$PID" --view processes,sharing >out
	holds 'view("processes") | rows[0] | .stall_high_pct < 15 and .memory_time_pct > 60'
	holds 'view("sharing") | rows == []'
}

@test "few ticks of an interpreter or of generated code are unresolved" {
	local program

	for program in "python3 -c 'while True: sorted({str(i): [i] for i in range(2000)}.items())'" \
		"node -e 'for (;;) JSON.parse(JSON.stringify([...Array(2000).keys()].map(i => ({ i })).sort((a, b) => b.i - a.i)))'"; do
		spawn sh -c "exec $program"
		let_run "$PID" 1
		numatop --source timer --format json -n 1 -p "$PID" >out
		holds '.[0].samples | .total > 300 and .unresolved < 0.1 * .total'
		kill "$PID"
	done
}
