#!/usr/bin/env bats
# Data objects in the user's own words: their variables, and the user's lines through libraries.
# shellcheck disable=SC2016 # Code for jq is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

FIXTURES=$ROOT/test/fixtures

# marked WORDS FILE: the number of the line that has them in its comment.
marked() {
	grep -nF -- "$1" "$FIXTURES/$2" | cut -d: -f1
}

# These programs use each array only briefly. On a CPU that had been idle, and so is still sampled
# rarely, one could get no sample. So they stay on one CPU.
watch_command() {
	numatop --source timer -s high --format json --interval 600 --view objects --rows 100 \
		--record recording --output out -- taskset -c "$(last_cpu $$)" "$@"
}

# are_held FILE VARIABLE...: each has one row, with the line that says so.
are_held() {
	local variable

	for variable in "${@:2}"; do
		holds 'rows | map(select(.variable == $variable and .size >= 16 * 1048576) | .allocated_line) == [$line]' \
			--arg variable "$variable" --argjson line "$(marked "HOLDS $variable" "$1")"
	done
}

# replays_without PROGRAM
replays_without() {
	figure 'rows | map([.object, .variable, .touched_line])' >live
	rm "$1"
	numatop -i recording --format json --view objects --rows 100 >out
	same "$(figure 'rows | map([.object, .variable, .touched_line])')" "$(<live)"
}

check_cpp() {
	"$@" -g -o naming "$FIXTURES/naming.cpp"
	watch_command ./naming
	are_held naming.cpp m_x m_y m_work local plain grid.cells aligned 'rows[]'
	holds 'rows | map(select(.allocated_line == $line) | .variable) == [null]' \
		--argjson line "$(marked 'HOLDS nothing' naming.cpp)"
}

@test "a block has its variable or member, or none; and so it has in a replay without the program" {
	check_cpp g++ -O2
	holds 'rows | any(.object == "naming.cpp:\($own) < naming.cpp:\($caller)")' \
		--argjson own "$(marked LEFT naming.cpp)" --argjson caller "$(marked FINE naming.cpp)"
	replays_without naming
}

check_shared_room() {
	"$@" -g -o naming "$FIXTURES/naming_room.cpp"
	watch_command ./naming
	holds 'rows | map(select(.size == 16 * 1048576) | .variable) == ["first.values"]'
	holds 'rows | map(select(.size == 17 * 1048576) | .variable) == ["second.values"]'
	holds 'rows | map(select(.size == 18 * 1048576) | .variable) == [null]'
	holds 'rows | map(select(.size == 19 * 1048576) | .variable) == ["later"]'
}

@test "a block is named neither after a wrapper's pointer nor after what has its room later" {
	# With GNU's extensions, posix_memalign() is given a pointer of the compiler's own.
	check_shared_room g++ -O2 -std=c++17 -DINLINING=always_inline
	check_shared_room g++ -O2 -std=c++17 -DINLINING=noinline
	check_shared_room g++ -O2 -std=gnu++17 -DINLINING=always_inline
}

# bats test_tags=slow
@test "so it has without optimisation, and from clang" {
	check_cpp g++ -O0 -no-pie -fno-pie
	check_cpp clang++ -O2
}

# bats test_tags=slow
@test "a vector with TBB's allocator has the user's line" {
	g++ -O2 -g -DWITH_TBB -o naming "$FIXTURES/naming.cpp" -ltbbmalloc
	watch_command ./naming
	holds 'rows | any(.object == "naming.cpp:\($line)" and .touched_line == $line and .variable == "scalable")' \
		--argjson line "$(marked '// TBB' naming.cpp)"
}

# bats test_tags=slow
@test "Fortran's arrays have a row each, from a module, one ALLOCATE or one COMMON block" {
	gfortran -O2 -g -o naming "$FIXTURES/naming.f90"
	watch_command ./naming
	holds 'rows | map(select(.size == 16 * 1048576) | [.variable, .allocated_line]) | sort
		== [["energy", null], ["new", null], ["old", null], ["part%flux", $component],
		    ["u", $three], ["v", $three], ["w", $three]]' \
		--argjson three "$(marked THREE naming.f90)" --argjson component "$(marked COMPONENT naming.f90)"
	replays_without naming
}

@test "Rust's vectors have their variables, and lines of the user's own" {
	rustc -O -g -o naming "$FIXTURES/naming.rs"
	watch_command ./naming
	are_held naming.rs filled grown
	holds 'rows | any(.variable == "filled" and .touched_line == .allocated_line)'
}

@test "a parallel loop that ends in a jump to memset() is blamed, and not the call before it" {
	cc -O2 -g -fopenmp -o zeroing "$FIXTURES/zeroing.c"
	OMP_NUM_THREADS=1 watch_command ./zeroing
	holds 'rows | map(select(.variable == "zeros") | .touched_line) == [$line]' \
		--argjson line "$(marked TOUCHES zeroing.c)"
	replays_without zeroing
}

# bats test_tags=slow
@test "numpy's arrays have a row each, and a note says how to get Python's names" {
	watch_command /usr/bin/python3 "$FIXTURES/naming.py"
	holds 'rows | map(select(.size == 16 * 1048576) | .object) == ["numpy array", "numpy array", "numpy array"]'
	holds '.[0].notes | any(test("-X perf"))'
}

@test "with a perf map, an array has the user's Python function, from beyond a package's" {
	cc -O2 -o python3-like "$FIXTURES/trampolines.c"
	watch_command ./python3-like
	rm "$(<map-name)"
	holds 'rows | any(.object == "solver.py:assemble" and .allocated_file == "/home/user/solver.py"
		and .allocated_line == null and .size == 16 * 1048576)'
}

@test "damaged debug information costs only the variables" {
	local tool=$PROGRAMS/tool-symbolize start size

	g++ -O2 -g -no-pie -o naming "$FIXTURES/naming.cpp"
	read -r start size _ < <(nm -S naming | grep ' main$')
	printf '400000-500000 r-xp 00000000 %s %s %s\n' "$(stat -c %Hd:%Ld naming | awk -F: '{ printf "%x:%x", $1, $2 }')" \
		"$(stat -c %i naming)" "$PWD/naming" >maps
	printf 'calls %s %x\n' "$start" $((16#$start + 16#$size)) >request
	"$tool" $$ maps <request | grep -q grid.cells
	seq 200 | sed -e 's/.*/damage & naming/' -e 'r request' | "$tool" $$ maps >got
	same "$(wc -l <got)" 200
	grep -q grid.cells got
	grep -qv grid.cells got
}
