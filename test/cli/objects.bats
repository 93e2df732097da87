#!/usr/bin/env bats
# Data objects: where they were allocated and first touched, their fields, and --what-if.
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/screen.bash"

FIXTURES=$ROOT/test/fixtures

# marked WORDS FILE: the number of the line that has them in its comment.
marked() {
	grep -nF -- "$1" "$FIXTURES/$2" | cut -d: -f1
}

# watch_command ARGUMENT...: the whole run as one interval. What the command prints goes to "said".
watch_command() {
	numatop --source timer -s high --format json --interval 600 --output out "$@" >said
}

# is_named OBJECT KIND BYTES: with its allocation line, and within 5 points of its share of the time.
is_named() {
	holds 'view("objects") | rows | map(select(.allocated_line >= $first)) | total(.access_pct) as $all
		| map(select(.allocated_line == $line)) | length == 1 and (.[0]
		| .kind == $kind and .allocated_function == "main" and (.allocated_file | endswith("objects.cpp"))
		  and (.size / $bytes | between(0.8; 1.25)) and (100 * .access_pct / $all - $share | between(-5; 5)))' \
		--argjson line "$(marked "ALLOCATES $1" objects.cpp)" --arg kind "$2" --argjson bytes "$3" \
		--argjson first "$(marked 'ALLOCATES first' objects.cpp)" \
		--argjson share "$(sed -n 's/^shares //p' said | jq ".$1")"
}

all_are_named() {
	is_named first block $((64 << 20))
	is_named second block $((64 << 20))
	is_named particles block $((64 << 20))
	is_named nodes small $((24 << 20))
}

was_touched() {
	holds 'view("objects") | rows | any(.allocated_line == $allocated and .touched_line == $touched
		and .touched_node >= 0 and .touching_threads == 1)' \
		--argjson allocated "$(marked "ALLOCATES $1" objects.cpp)" \
		--argjson touched "$(marked "TOUCHES $1" objects.cpp)"
}

# has_field TYPE FIELD OFFSET LEAST_PCT
has_field() {
	# On a busy machine one interval has few samples.
	holds 'view("fields") | rows | total(.samples) as $all
		| map(select(.type == $type and .field == $field and .offset == $offset))
		| any(.access_pct > $least) and (total(.samples) | . > 20 and 100 * . > $least * $all)' \
		--arg type "$1" --arg field "$2" --argjson offset "$3" --argjson least "$4"
}

# bats test_tags=measures
@test "neighbouring arrays, a list and a vector have their lines, fields and shares, also in a replay" {
	local object

	watch_command --view objects,fields --record recording -- "$PROGRAMS/objects" 3
	all_are_named
	for object in first second particles nodes; do
		was_touched $object
	done
	has_field 'struct cell' link 8 30
	has_field 'struct node' next 16 10
	has_field 'struct particle' partner 48 10
	holds '.[0] | .named_pct > 95 and (.rows[0] | .allocated_via == "checked_malloc" and (.heat | min) > 2)'
	figure 'map(.rows)' >live
	numatop -i recording --format json --view objects,fields >out
	same "$(figure 'map(.rows)')" "$(<live)"
}

# bats test_tags=measures,slow
@test "with jemalloc and tcmalloc too, an address that was freed and is used again has its new line" {
	local allocator

	for allocator in '' libjemalloc.so.2 libtcmalloc_minimal.so.4; do
		watch_command --view objects -- bash -c 'LD_PRELOAD+=" $1" exec "$2" 4 reuse' - "$allocator" \
			"$PROGRAMS/objects"
		[[ $allocator ]] || same "$(sed -n 's/^address //p' said)" "$(sed -n 's/^early //p' said)"
		all_are_named
	done
}

# predicts MODE: the load says what share of its time was spent by threads that did not touch the data.
predicts() {
	OMP_NUM_THREADS=2 watch_command --what-if 2 --view objects,processes -- "${PLACING:-$PROGRAMS/placing}" "$1" 1.5
	near "$(figure '.[0].rows[0].whatif_remote_pct')" "$(sed -n 's/^remote //p' said)" 5
	near "$(figure '.[1].rows[0].whatif_remote_pct')" "$(sed -n 's/^remote //p' said)" 5
	holds '.[0].rows[0] | .touched_line == $line and .using_threads == 2' \
		--argjson line "$(marked TOUCHES placing.c)"
}

# bats test_tags=measures,slow
@test "--what-if tells serial from parallel initialisation, and from a shared table" {
	predicts serial
	holds '.[0].rows[0] | .whatif_remote_pct > 25 and .touching_threads == 1'
	predicts parallel
	predicts shared
}

# bats test_tags=measures,slow
@test "so it does in huge pages, and without privilege" {
	GLIBC_TUNABLES=glibc.malloc.hugetlb=1 predicts serial
	GLIBC_TUNABLES=glibc.malloc.hugetlb=1 predicts parallel
	become_user
	PLACING=$(mktemp -d /tmp/numatop-test.XXXXXX)/placing
	install -m 755 "$NUMATOP" "$PROGRAMS"/{placing,libnumatop-objects.so} "${PLACING%/*}"
	chmod 755 "${PLACING%/*}"
	rm out
	NUMATOP=${PLACING%/*}/numatop predicts parallel
	rm -r "${PLACING%/*}"
	holds '.[0].rows[0].kind == "block"'
}

@test "a running process, and a static program, are named by what they touch from now on" {
	local named='view("objects") | map(select(.notes[0] // "" | test("not started by --objects")) | .rows[0]
		| select(.kind == "touched" and .touched_line == $line and .allocated_line == null)) | total(.samples) > 20'

	mkfifo gate
	spawn bash -c 'read -r <gate; exec "$1" serial 600 >/dev/null' - "$PROGRAMS/placing"
	start_monitor -p "$PID" --view objects -s high
	echo >gate
	wait_until holds "$named" --argjson line "$(marked TOUCHES placing.c)"
	stop_monitor
	cc -O2 -g -static -fopenmp -o static "$FIXTURES/placing.c" 2>/dev/null
	watch_command --view objects -- ./static serial 0.3
	holds "$named" --argjson line "$(marked TOUCHES placing.c)"
}

@test "a child has its parent's objects, and one that has lost its descriptors still reports" {
	cat >script.py <<-'END'
		import os, subprocess, sys
		data = bytearray(b"x") * (200 << 20)
		if not os.fork():
		    with open("child", "w") as file:
		        file.write(str(os.getpid()))
		    while os.path.exists("child"):
		        data.find(b"y")
		    os._exit(0)
		os.wait()
		while os.path.exists("again"):
		    subprocess.run([sys.argv[1], "serial", "1"], close_fds=True, stdout=subprocess.DEVNULL, check=True)
		sys.exit(7)
	END
	touch again
	start_monitor --view objects -s high -- python3 script.py "$PROGRAMS/placing"
	wait_until test -s child
	wait_until holds 'rows($child) | max_by(.samples) | .kind == "block" and (.size / 209715200 | between(1; 1.2))' \
		--argjson child "$(<child)"
	rm child
	wait_until holds 'rows | any(.comm == "placing" and .allocated_line == $line)' \
		--argjson line "$(marked ALLOCATES placing.c)"
	rm again
	status=0
	reap "$MONITOR" || status=$?
	same "$status" 7
}

@test "a command runs on while numatop is stopped or dead, and the loss is reported" {
	local churn='for _ in range(40000): bytearray(300000)'

	mkfifo gate
	start_monitor --view objects -- python3 -c "
open('gate').read()
$churn
open('first', 'w'); open('gate').read()
$churn
open('second', 'w')"
	freeze "$MONITOR"
	: >gate
	wait_until test -e first
	kill -CONT "$MONITOR"
	wait_until holds 'any(.[].notes[]; test("Some allocations were lost"))'
	kill -KILL "$MONITOR"
	: >gate
	wait_until test -e second
}

@test "C++ still gets its exception when memory runs out, in a plug-in too" {
	cat >plugin.cc <<-'END'
		#include <new>
		extern "C" int try_new(long size)
		{
			try {
				char *volatile bytes = new (std::align_val_t(4096)) char[size];
				const int result = (long)bytes % 4096 ? 3 : 1;
				operator delete[](bytes, std::align_val_t(4096));
				return result;
			} catch (const std::bad_alloc &) {
				return 2;
			}
		}
	END
	g++ -std=c++17 -shared -fPIC -o plugin.so plugin.cc
	# Its name makes numatop hook the operators, which it does not have.
	cc -shared -o libjemalloc-empty.so -x c /dev/null
	for mode in RTLD_LOCAL RTLD_GLOBAL; do
		watch_command --objects -- env LD_PRELOAD="$PWD/libjemalloc-empty.so" python3 -c "from ctypes import *
plugin = CDLL('./plugin.so', $mode)
print(plugin.try_new(c_long(9)), plugin.try_new(c_long(1 << 60)),
      'libnumatop-operators' in open('/proc/self/maps').read())"
		same "$(<said)" '1 2 True'
	done
}

@test "a program keeps its dlerror(), and may allocate on a stack of its own or while a plug-in loads" {
	g++ -O2 -shared -fPIC -pthread -DPLUGIN -o plugin.so "$FIXTURES/delicate.cpp"
	g++ -O2 -o plain "$FIXTURES/delicate.cpp" -ldl
	g++ -O2 -o linked "$FIXTURES/delicate.cpp" -ldl -l:libjemalloc.so.2
	for program in plain linked; do
		MALLOC_PERTURB_=65 watch_command --objects -- ./$program ./plugin.so
		contains said '^/absent.*: cannot open'
		contains said '^done with .*/libnumatop-'"$([[ $program == plain ]] && echo objects || echo operators)"
	done
}

# reaches PROGRAM ARGUMENT CHECK...: watches it while it runs already.
reaches() {
	rm -f said
	spawn "./$1" "$2" >said
	local load=$PID

	wait_until grep -q ready said
	start_monitor -p "$load" --view fields,objects -s high
	wait_until "${@:3}"
	stop_monitor
	kill "$load"
}

# bats test_tags=slow
@test "a field is found in a global, an array, a nested array and a flexible one; past a cast, none is" {
	local flags kind

	for flags in -O2 '-O0 -no-pie -fno-pie'; do
		# shellcheck disable=SC2086 # Several flags.
		cc $flags -g -o fields "$FIXTURES/fields.c"
		reaches fields global has_field account balance 72 30
		holds 'view("objects")[-1].rows | any(.object == "accounts" and .kind == "global" and .size == 80 * 1048576)'
		reaches fields array has_field account balance 72 20
		reaches fields nested has_field 'struct table' 'buckets[].count' 16 30
		reaches fields flexible has_field 'struct message' words 8 30
		reaches fields cast holds 'view("fields") | map(select(.notes[0] // "" | test("does not tell the type"))
			| .rows[0] | select(.type == null)) | total(.samples) > 100'
		holds 'view("fields") | rows | all(.type != "struct bucket")'
		for kind in biased downcast; do
			reaches fields $kind holds 'view("fields") | rows | total(.samples) > 100'
			holds 'view("fields") | rows | all(.field != "cold" and .field != "kind")'
		done
	done
}

@test "so it is in Rust" {
	rustc -O -g -o fields "$FIXTURES/fields.rs"
	reaches fields - has_field 'struct Order' price 120 50
}

@test "the screen leads from an object to its code and back, and from a field to its struct" {
	open_screen 120x30 --view objects -s high -- "$PROGRAMS/objects" 600
	see "objects.cpp:$(marked 'TOUCHES second' objects.cpp) +objects.cpp:$(marked 'ALLOCATES second' objects.cpp)"
	# The program has set up all of its objects, and walks them.
	press h f
	see walk_nodes walk_particles
	press h j
	see "~objects.cpp:$(marked 'ALLOCATES nodes' objects.cpp)"
	press / "cpp:$(marked 'ALLOCATES nodes' objects.cpp)" Enter Enter
	see "Of the object ~objects.cpp:$(marked 'ALLOCATES nodes' objects.cpp)" '^ *100\.0 .* walk_nodes'
	press Enter
	see 'Lines of walk_nodes' 'WALK\(walk_nodes, node, next\)'
	press j
	see 'Used by walk_nodes' "~objects.cpp:$(marked 'ALLOCATES nodes' objects.cpp)"
	press h k
	see 'partner +struct particle'
	press / partner Enter Enter
	see 'Layout of struct particle' '^ +0 +24 +24 +0\.0 .* velocity' '^ +0 +48 +8 +100\.0 .* partner'
	quit
}

@test "stripped code is split by function, where the symbols were" {
	local start

	strip -o stripped "$PROGRAMS/objects"
	start=$(nm -C "$PROGRAMS/objects" | sed -n 's/^0*\(.*\) t walk_cells.*/\1/p')
	numatop --source timer -s high -b --view functions --interval 600 -- ./stripped 0.5 >out
	contains out "\\[stripped\\+0x$start\\]"
	watch_command --view functions -- ./stripped 0.5
	holds "rows | any(.function == null and .function_start == \"0x$start\")"
}

@test "the window on code says how to get the names of a runtime's own functions" {
	watch_command --view functions -- node -e 'const a = new Float64Array(1e7).fill(1), end = Date.now() + 700
		for (let sum = 0; Date.now() < end; ) for (let i = 0; i < a.length; i += 8) sum += a[i]'
	holds '.[0].notes[0] | test("start node with --perf-basic-prof")'
}

@test "what cannot be done is refused" {
	fails_with "Invalid --what-if '1'" numatop --what-if 1
	fails_with "Invalid --what-if '2.5'" numatop --what-if 2.5
	fails_with 'does not go with --source none' numatop --objects --source none
	cp "$NUMATOP" alone
	fails_with 'needs libnumatop-objects.so' ./alone --objects -- touch ran
	[[ ! -e ran ]]
}
