#!/usr/bin/env bats
# First touches: each way in which a page can be placed is put down to its thread and its line.
# shellcheck disable=SC2016 # Code for jq is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

TOUCHING=$PROGRAMS/touching

# marked ALLOCATES|TOUCHES NAME: the number of that line.
marked() {
	grep -nE -- "($1|BOTH) $2 " "$ROOT/test/fixtures/touching.c" | cut -d: -f1
}

# watch_load MODE SECONDS [OPTION]...: on one CPU the load cannot outrun numatop's reading of faults.
watch_load() {
	OMP_NUM_THREADS=${THREADS:-2} numatop --source timer -s high --format json --interval 600 --output out \
		--what-if 2 --view objects,processes --rows 100 "${@:3}" -- \
		taskset -c "$(last_cpu $$)" nice -n 19 "$TOUCHING" "$1" "$2"
}

# has_row NAME FILTER [JQ_OPTION]...
has_row() {
	holds 'view("objects") | rows | map(select(.allocated_line == $allocated)) | length == 1 and (.[0] | '"$2)" \
		--argjson allocated "$(marked ALLOCATES "$1")" "${@:3}"
}

# Half of its accesses are the second thread's. It has few samples, so the bounds are wide.
is_serial() {
	has_row "$1" '.touched_line == $line and .touching_threads == 1 and .using_threads == 2' \
		--argjson line "$(marked TOUCHES "$1")"
}

is_parallel() {
	has_row "$1" '.touched_line == $line and .touching_threads == 2 and .whatif_remote_pct < 20' \
		--argjson line "$(marked TOUCHES parallel)"
}

all_ways_are_known() {
	local name

	for name in read populated locked shared moved reused; do
		is_serial $name
	done
	is_parallel freed
	is_parallel huge
	# The faults of NUMA balancing cannot be told from those that copy a page.
	grep -qs '[1-9]' /proc/sys/kernel/numa_balancing || is_parallel zeroes
}

# bats test_tags=measures
@test "pages that are read into, populated, locked, shared, moved, reused or given back have their toucher" {
	watch_load ways 1 --record recording
	all_ways_are_known
	figure 'map(.rows)' >live
	numatop -i recording --format json --what-if 2 --view objects,processes --rows 100 >out
	same "$(figure 'map(.rows)')" "$(<live)"
}

# bats test_tags=measures,slow
@test "so they have without privilege" {
	local public

	become_user
	public=$(mktemp -d /tmp/numatop-test.XXXXXX)
	install -m 755 "$NUMATOP" "$TOUCHING" "$PROGRAMS/libnumatop-objects.so" "$public"
	chmod 755 "$public"
	NUMATOP=$public/numatop TOUCHING=$public/touching watch_load ways 1
	rm -r "$public"
	all_ways_are_known
}

# bats test_tags=measures
@test "200 arrays of 1 MiB, each filled and used in four parts, are not remote" {
	THREADS=4 watch_load arrays 0.4
	holds 'view("processes") | rows | max_by(.samples) | .whatif_remote_pct | between(0; 3)'
	holds 'view("objects") | rows | max_by(.samples) | .touching_threads == 4'
}

# bats test_tags=measures
@test "a window has its toucher in another process, which mapped it elsewhere and has ended" {
	watch_load window 0.3
	is_serial window
}

# bats test_tags=measures
@test "pages whose faults were lost have no toucher, and not the one that they had before" {
	watch_load unheard 0.3
	holds 'view("objects") | rows | max_by(.samples) | .allocated_line and .touched_line == null and .whatif_remote_pct == null'
}

# bats test_tags=measures,slow
@test "a sweep over 131,072 pages is recorded as few runs, which cover it" {
	THREADS=1 watch_load start 0.5 --record recording
	"$ROOT/test/tools/unpack" <recording | grep -aoE '\{ ?"note": ?"object"[^}]*\}' >out
	holds '(map(select(.event == 3)) | max_by(.size)) as $array
		| map(select(.event == 10 and .address >= $array.address and .address < $array.address + $array.size))
		| length < 13000 and (total(.size) / $array.size | between(0.99; 1.01))'
}
