#!/usr/bin/env bats
# From a process to its data, its functions and their callers.
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/screen.bash"

SWEEPER=$ROOT/test/fixtures/sweeper.c

setup_file() {
	cc -O2 -g -fomit-frame-pointer -ffixed-rbp -DDECOY -o "$BATS_FILE_TMPDIR/sweeper" "$SWEEPER"
}

# start_sweeper PROGRAM [FILE]: sets PID.
start_sweeper() {
	truncate -s 4M "${2:-data}"
	rm -f said
	spawn "$1" "${2:-data}" >said
	wait_until grep -q ready said
}

# line_of TEXT FILE
line_of() {
	grep -nF -- "$1" "$2" | cut -d: -f1
}

@test "the hot function comes with its file and line, and its callers reach main" {
	local source=$ROOT/test/mgen/pattern.c

	start_mgen -k chase
	start_monitor -p "$LOAD" -s high --view functions,callchains
	wait_until holds 'view("functions") | any(.rows[0] | .function == "chase" and .access_pct > 90
		and .samples > 10 and (.file | endswith("test/mgen/pattern.c")) and .line == $line)' \
		--argjson line "$(line_of 'link = *link;' "$source")"
	wait_until holds 'view("callchains") | rows | any(.function == "main" and .depth > 0 and .event_pct > 50)'
	stop_monitor
}

@test "without frame pointers, dwarf unwinds to main and fp invents no callers" {
	start_sweeper "$BATS_FILE_TMPDIR/sweeper"
	local sweeper=$PID

	start_monitor -p "$sweeper" -s high --view callchains --call-graph dwarf
	wait_until holds 'any(.rows[:3] | map([.function, .line]) ==
		[["sweep_words", .[0].line], ["sweep_all", $inner], ["main", $outer]])' \
		--argjson inner "$(line_of 'sum += sweep_words' "$SWEEPER")" \
		--argjson outer "$(line_of 'sweep_all(areas)' "$SWEEPER")"
	stop_monitor
	start_monitor -p "$sweeper" -s high --view callchains --call-graph fp
	wait_until holds 'rows | map(select(.function == "sweep_words")) | total(.samples) > 50'
	stop_monitor
	# A caller is the next row, one level deeper. Only kernel code has any.
	holds 'rows | [.[:-1], .[1:]] | transpose | all(.[0].module == "[kernel]" or .[1].depth <= .[0].depth)'
}

@test "areas are named, and a truncated program costs only its own names" {
	local program=$BATS_FILE_TMPDIR/sweeper whole cut

	# All that is loaded comes before this section, and all symbols after it.
	head -c $((0x$(objdump -h "$program" | awk '$2 == ".comment" { print $6 }'))) "$program" >truncated
	chmod +x truncated
	start_sweeper "$program"
	whole=$PID
	start_sweeper ./truncated
	cut=$PID
	start_monitor -p "$whole,$cut" -s high --view areas,functions
	wait_until holds '["[heap]", "[stack]", $file, "\($program):global_table"] -
		(view("areas") | rows($whole) | map(.name)) == []' --argjson whole "$whole" \
		--arg file "$(realpath data)" --arg program "$(realpath "$program")"
	wait_until holds "view(\"functions\") | (rows($whole) | any(.function == \"sweep_words\")) and
		(rows($cut) | any(.function == null and .samples > 0 and (.module | endswith(\"/truncated\"))))"
	stop_monitor
	holds "view(\"areas\") | rows($cut) | length > 0 and all(.variable == null)"
}

@test "odd names of files, functions and variables are inert in every output" {
	local odd=$'%n\e[2J\xff' sweeper

	# Each replacement is as long as the name, so the file stays valid.
	LC_ALL=C sed 's/sweep_words/f%s%n\x1b[2J\n\xff/g; s/global_table/v%s%n\x1b[31m\n\xff/g
		s/sweeper\.c/s%n\x1b[2J.c/g' "$BATS_FILE_TMPDIR/sweeper" >"p$odd"
	chmod +x "p$odd"
	start_sweeper "./p$odd" "d$odd"
	sweeper=$PID
	start_monitor -p "$sweeper" -s high --view functions,areas,callchains -d dump
	wait_until holds 'rows | any(.function == "f%s%n\u001b[2J\n\ufffd") and
		any(.variable == "v%s%n\u001b[31m\n\ufffd")'
	stop_monitor
	open_screen 200x50 -p "$sweeper" -s high -d screen.dump
	press l
	see 'd%n\\x1b\[2J\\xff' ':v%s%n\\x1b\[31m\\n\\xff'
	press b f
	see 's%n\\x1b\[2J\.c:[0-9]+ .* f%s%n\\x1b\[2J\\n\\xff'
	press Enter
	see '^Lines of f%s%n\\x1b\[2J\\n\\xff \('
	quit
	contains dump '^f%s%n\\x1b\[2J\\n\\xff$'
	for file in out dump screen.dump; do
		iconv -f UTF-8 -t UTF-8 "$file" >/dev/null
		lacks "$file" '[[:cntrl:]]'
	done
}

@test "chains fold by key, and the dump has them whole" {
	local area

	start_mgen -k chase -p 0
	area=$(printf %X "$(buffer_start local)")
	open_screen 80x24 -p "$LOAD" -s high -d dump
	press a c 5
	see 'generates "Access"' ' - chase$' ' main$'
	press Left
	see ' \+ chase$'
	eventually lacks screen ' main$'
	press Right
	see ' - chase$' ' main$'
	press Enter
	see ' \+ chase$'
	press 2
	see 'generates "LMA"'
	press h l
	eventually has_selected "$area"
	press c
	see "accesses the memory area \(pid: $LOAD\)" "^Memory area\($area, 16M\)" ' main$'
	quit
	tr '\n' '|' <dump >joined
	contains joined 'generates "LMA" [^|]*\|Call-chain list:\|\|<- call-chain 1: ->\|chase\|([^|]+\|)+main\|'
	contains joined "memory area \(pid[^|]*\| +ADDR [^|]*\| +$area +16M [^|]*\|\|Call-chain list:"
}

@test "a storm of short processes is one row" {
	# Each has to run for longer than a tick's period, or it may leave no figure and have no row.
	cp "$(type -P awk)" mayfly
	numatop --source timer --format json -s high --interval 1000 --group comm -- \
		bash -c 'for _ in {1..100}; do ./mayfly "BEGIN { while (i < 100000) i++ }"; done' >out
	holds 'rows | map(select(.group == "mayfly")) | length == 1 and .[0].processes == 100'
}

@test "--cgroup takes in the groups below it, and follows who joins and leaves" {
	start_sleepers 3
	# Only the lists of members are read, so plain folders will do.
	mkdir -p group/below
	echo "${SLEEPERS[0]}" >group/cgroup.procs
	echo "${SLEEPERS[1]}" >group/below/cgroup.procs
	start_monitor --cgroup "$PWD/group"
	wait_until holds "last.rows | map(.pid) | sort == [${SLEEPERS[0]}, ${SLEEPERS[1]}]"
	echo "${SLEEPERS[2]}" >group/cgroup.procs
	wait_until holds "last.rows | map(.pid) | sort == [${SLEEPERS[1]}, ${SLEEPERS[2]}]"
	stop_monitor
}

@test "a bad --group, --cgroup or --call-graph is refused" {
	fails_with "Invalid --group 'pid'" brief --group pid
	fails_with "no cgroup 'no/such'" brief --cgroup no/such
	fails_with "Invalid --cgroup ''" brief --cgroup ''
	for value in lbr '' 'dwarf,' dwarf,0 dwarf,1x dwarf,99999; do
		fails_with "Invalid --call-graph '$value'" brief --call-graph "$value"
	done
}
