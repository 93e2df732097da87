#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables too.
# -i, --record and --symfs. ../tools/perfdata.c says what the generated files hold.

load helpers
load screen

OUTSIDE=$ROOT/../shared/data/recordings
FIXTURE=$ROOT/test/fixtures/version1.data
ALL_VIEWS=processes,threads,areas,functions,callchains,nodes,matrix,levels

generate() {
	"$PROGRAMS/tool-perfdata" "$@"
}

# replay FILE [ARGUMENT]...: to the files "out" and "err".
replay() {
	numatop --format json -i "$@" >out 2>err || fail "$(<err)"
}

# overwrite FILE OFFSET BYTES
overwrite() {
	printf %b "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

unpack() {
	"$ROOT/test/tools/unpack" "$@"
}

has_generated_figures() {
	same "$(figure 'view("processes") | rows | sort_by(.pid)
		| map("\(.comm) \(.samples) \(.local) \(.remote) \(.latency_cycles)") | join(", ")')" \
		"load0 160 80 0 200, load1 160 60 20 300, load2 160 40 40 400, load3 160 20 60 500"
}

needs_outside_data() {
	[[ -d $OUTSIDE ]] || skip "needs the recordings from real machines"
}

# loads_at FILE LEVEL: by perf's decoding.
loads_at() {
	awk -F '\t' -v file="$1" -v level="OP LOAD.LVL $2" \
		'$1 == file && $7 ~ level { sum += $3 } END { print sum + 0 }' \
		"$OUTSIDE/data_src_counts.tsv"
}

levels() {
	figure 'view("levels") | rows | map(select(.samples > 0) | "\(.level) \(.samples)") | join(", ")'
}

has_samples() {
	holds 'view("processes") | total(.samples.memory) >= $least' --argjson least "$1"
}

# record ARGUMENT...: mgen, to the file "data". The live figures go to the file "live".
record() {
	start_mgen -k gather -m 4
	start_monitor -p "$LOAD" --record data "$@"
	wait_until has_samples 20
	stop_monitor || (($? == 143))
	kill -KILL "$LOAD"
	reap "$LOAD" 2>/dev/null || true
	mv out live
}

@test "every real recording is read whole, or refused with what it holds" {
	local file events samples near far files=0

	needs_outside_data
	while IFS=$'\t' read -r file _ _ _ _ _ _ _ events _ samples near far _; do
		files=$((files + 1))
		if [[ $near == - ]]; then
			fails_with "holds $samples samples of .*no memory samples.*'perf mem record " \
				numatop -i "$OUTSIDE/$file"
			# That file does not name its event.
			[[ $file == pipe-no-attr-ids.data ]] || contains stderr " of ${events//;/,}, and"
			lacks stderr 'cut short|damaged'
		else
			replay "$OUTSIDE/$file"
			same "$(figure '"\(total(.samples.total)) \(rows | total(.local)) \(rows | total(.remote))"')" \
				"$samples $near $far"
			same "$(<err)" ""
		fi
	done < <(tail -n +2 "$OUTSIDE/summary.tsv")
	same "$files" "$(find "$OUTSIDE/" -name '*.data' | wc -l)"
}

@test "the EPYC recording has two local loads, and none from a remote node" {
	local file=amd-epyc9254-ibs-ring.data

	needs_outside_data
	replay "$OUTSIDE/$file" --view processes,levels
	holds 'view("processes") | rows | map(select(.local + .remote > 0) | [.pid, .local, .remote, .latency_cycles])
		| sort == [[1258654, 1, 0, 416], [1258661, 1, 0, 144]]'
	# The L1 hits that have no TLB state have no address either, and so are no memory samples.
	same "$(levels)" "L1 $(loads_at $file 'L1 .*TLB L1'), L2 $(loads_at $file L2), peer cache $(
		loads_at $file 'Remote core'), local DRAM $(loads_at $file 'Local RAM')"
	same "$(figure '.[0].samples.memory')" "$(awk -F '\t' -v file=$file \
		'$1 == file && $7 !~ /TLB N.A/ { sum += $3 } END { print sum }' "$OUTSIDE/data_src_counts.tsv")"
}

@test "its contended lines are those of perf c2c, with the same HITMs" {
	needs_outside_data
	replay "$OUTSIDE/amd-epyc9254-ibs-ring.data" --view sharing
	same "$(figure 'rows | group_by(.addr) | map("\(.[0].addr) \(total(.hitm))" | select(endswith(" 0") | not))[]')" \
		"$(awk '$1 ~ /^[0-9]+$/ && $2 ~ /^0x/ { print $2, $6 }' "$OUTSIDE/amd-epyc9254-ibs-ring.c2c-report.txt")"
}

@test "the Skylake recording has perf's levels" {
	local file=intel-skylake-2node-ldlat.data

	needs_outside_data
	replay "$OUTSIDE/$file" --view levels
	# One sample in the fill buffer and one in L3 are of the idle task.
	same "$(levels)" "L1 $(loads_at $file L1), fill buffer $(($(loads_at $file LFB) - 1)), L2 $(
		loads_at $file L2), L3 $(($(loads_at $file L3) - 1))"
	holds '.[0].source == "pebs"'
}

@test "file and pipe form, compressed or not, give the same by name and on stdin" {
	local form

	for form in -g -gz -gp -gpz; do
		generate $form 640 >data
		replay data
		has_generated_figures
		mv out named
		replay - <data
		cmp out named
		replay - < <(cat data)
		cmp out named
		same "$(<err)" ""
	done
}

@test "a view shows the same alone as beside those that need stacks and pages" {
	local sums=processes,threads,nodes,matrix,levels

	generate -g 640 >data
	replay data --view $sums
	mv out alone
	replay data --view $sums,callchains
	has_generated_figures
	holds 'view("callchains") | rows | any(.depth > 1)'
	head -n 5 out | cmp - alone
}

@test "a mapping that is written late holds from its own time" {
	generate 640 >data
	replay data --view areas
	holds 'rows(103) | map([.name, .samples]) | sort == [["/data/first", 80], ["/data/second", 80]]'
}

@test "--interval divides records that are out of order by their times, and -n stops early" {
	generate 640 >data
	replay data --interval 0.032
	holds 'length == 20 and all(.samples.total == 32 and (.rows | total(.remote)) == 6)'
	replay data --interval 0.032 -n 3
	holds 'length == 3'
}

@test "a process lasts until its last thread ends" {
	generate -t 640 >data
	replay data --interval 0.16
	holds 'rows(101) | map([.comm, .samples, .exited]) | . == [range(4) | ["load1", 40, . == 3]]'
}

@test "-p picks from a recording by pid and by name" {
	generate 640 >data
	replay data -p 101,load3
	holds 'rows | map([.pid, .samples]) | sort == [[101, 160], [103, 160]]'
	fails_with 'no memory samples of the processes given' numatop -i data -p 1
}

@test "samples that perf lost are counted once" {
	generate -l 640 >data
	replay data
	holds '.[0].samples.lost == 7'
}

@test "a truncated file gives what is whole, with a warning" {
	local form

	# A sample takes 80 bytes. Before the first, there are 324 of heading, and 1088
	# of names and mappings.
	generate -p 640 | head -c $((1412 + 100 * 80 + 79)) >data
	replay data
	holds '.[0].samples.memory == 100'
	for form in -g -gp -gz -gpz; do
		generate $form 640 >data
		truncate -s $(($(stat -c %s data) / 2 | 1)) data
		replay data
		contains err "^numatop: Warning: 'data' is cut short"
		holds '.[0] | (.samples.memory | between(128; 400)) and any(.notes[]; test("cut short"))'
	done
}

@test "what is not a perf.data of this byte order is refused" {
	: >empty
	fails_with "'empty' is not a perf.data" numatop -i empty
	fails_with "is not a perf.data" numatop -i "$MGEN"
	fails_with "is not a perf.data" numatop -i /dev/zero
	fails_with "'.' cannot be read" numatop -i .
	fails_with "Cannot open 'absent'" numatop -i absent
	generate 640 >data
	head -c 50 data >short
	fails_with "cut short within its header" numatop -i short
	overwrite data 0 2ELIFREP
	fails_with "other byte order" numatop -i data
}

@test "absurd sizes are refused within a memory cap" {
	local offset

	# A sanitizer reserves terabytes.
	# shellcheck disable=SC2034 # The helper that runs numatop reads it.
	is_sanitized || AS=(prlimit --as=$((128 << 20)))
	# The sizes of the header, an attr, all attrs, the records and the ids; and three offsets.
	for offset in 8 16 32 48 224 24 40 216; do
		generate 640 >data
		overwrite data $offset '\xf8\xff\xff\xff\xff\xff\xff\xff'
		fails_with "is damaged: .* claims sizes" numatop -i data
	done
	generate 640 >data
	overwrite data 32 '\x00\x00\x00\x40'
	fails_with "is damaged: .* claims sizes" numatop -i data
}

@test "a record of no length ends the reading" {
	generate -p 640 >data
	overwrite data $((1412 + 10 * 80 + 6)) '\x00\x00'
	replay data
	contains err "has a damaged record"
	holds '.[0].samples.memory == 10'
}

@test "the screen shows a recording from stdin, and still takes keys" {
	generate -p 640 >data
	open_terminal 120x30 'exec "$NUMATOP" -i - <data'
	see 'interval: ' '103 +load3 .* 75\.0'
	press l
	see '/data/first' '/data/second'
	quit
}

@test "a file that is read is never written over" {
	local option

	generate 640 >data
	cp data before
	ln -s data link
	for option in -d --output; do
		fails_with "both name" numatop -i data $option link
		fails_with "both name" numatop -i - $option link <data
	done
	cmp data before
}

@test "a recording replays to the live figures" {
	# Where pages are now is looked up in the process, and is not recorded. Nor are unsampled areas.
	local comparable='del(.rows[] | .resident, .page_nodes) | del(select(.view == "areas").rows[] | select(.samples == 0))'

	record --view $ALL_VIEWS
	replay data --view $ALL_VIEWS --interval 0.01
	same "$(<err)" ""
	# The run may have been stopped with intervals still to print.
	head -n "$(wc -l <live)" out >replayed
	diff <(jq "$comparable" live) <(jq "$comparable" replayed)
	holds 'view("functions") | rows | any(.function == "gather")'
}

@test "perf reads a recording, and counts the same" {
	record
	replay data
	perf script -i data -G -F pid,addr,ip,sym >samples
	same "$(awk -v pid="$LOAD" '$1 == pid && $2 != 0' samples | wc -l)" "$(figure "rows($LOAD)[0].samples")"
	contains samples ' gather$'
	perf mem report -i data --stdio -g none --no-children --sort=pid,sym >table
	contains table "$LOAD:mgen .* gather"
}

@test "perf names the kernel's frames, in a file and in a pipe" {
	local file copy=(dd if=/dev/zero of=/dev/null bs=1M count=4000 status=none)

	needs_root
	numatop --source timer -s high --record file -- "${copy[@]}" >/dev/null
	numatop --source timer -s high --record /dev/stdout --output /dev/null -- "${copy[@]}" | cat >piped
	for file in file piped; do
		perf script -i $file -F ip,sym | grep -E '^\s*ffffffff' >frames
		contains frames ' vfs_read$'
		(($(grep -c unknown frames) < $(wc -l <frames) / 20))
	done
}

@test "perf c2c reads a recording, with its nodes and every load" {
	record
	perf c2c report -i data --stdio >table 2>err || fail "$(<err)"
	contains table "Load Operations +: +$(perf script -i data -G -F data_src | grep -c 'OP LOAD')$"
	contains table 'Load Operations +: +[1-9]'
	perf report -i data --header-only -I >header
	contains header '^# event : name = cpu-clock,'
	contains header "^# node0 cpu list : $(</sys/devices/system/node/node0/cpulist)$"
}

@test "a recording that is appended to a file stays in pipe form, and whole" {
	brief --record - --output /dev/null >>data
	same "$(od -An -tu8 -j8 -N8 data | xargs)" 16
	replay data
	same "$(<err)" ""
}

@test "a run that is killed leaves a recording with all that it had shown" {
	local shown

	start_mgen -k gather -m 4
	start_monitor -p "$LOAD" --record data
	wait_until has_samples 20
	kill -KILL "$MONITOR"
	reap "$MONITOR" 2>/dev/null || (($? == 137))
	shown=$(jq -Rn '[inputs | fromjson? | .samples.memory] | add' out)
	replay data
	contains err "^numatop: Warning: 'data' is cut short"
	has_samples "$shown"
}

@test "a full disk ends a recording with an error" {
	run --separate-stderr numatop --source timer --interval 0.05 -p $$ --record /dev/full
	same "$status" 1
	# shellcheck disable=SC2154 # run sets it.
	same "$stderr" "numatop: Cannot write to '/dev/full'. No space left on device."
}

@test "a recording is compressed, and names code, objects and fields where its program is absent" {
	local views=functions,callchains,objects,fields

	cp "$PROGRAMS/objects" program
	numatop --source timer -s high --objects --record data -- ./program 1 >/dev/null
	unpack <data >plain
	(($(wc -c <plain) > 3 * $(wc -c <data)))
	unpack --bare <data >bare
	replay bare --view $views
	mv out by_program
	rm program
	replay data --view $views
	diff <(jq . by_program) <(jq . out)
	holds '(view("objects") | rows | any(.allocated_function == "main"))
		and (view("fields") | rows | any(.type == "struct node" and .field == "next"))'
	replay bare --view functions
	holds 'rows | any(.function == "walk_nodes") | not'
}

# has_stored_function REGEX: in the file "data", which may still grow.
has_stored_function() {
	unpack <data | grep -aqE "\"function\":\"[^\"]*($1)"
}

@test "it names generated code after the runtime's map has gone" {
	local named='rows | any(.function // "" | test("addUp|\\[eval\\]"))' runtime

	spawn node --perf-basic-prof -e 'const a = new Float64Array(1e7).fill(1)
		function addUp() { let sum = 0; for (let i = 0; i < a.length; i += 8) sum += a[i]; return sum }
		for (;;) addUp()'
	runtime=$PID
	start_monitor -p "$runtime" -s high --record data --view functions
	wait_until holds "$named"
	# After a signal it waits only a few seconds for the names, and a busy machine may need longer.
	wait_until has_stored_function 'addUp|\[eval\]'
	stop_monitor || (($? == 143))
	kill -KILL "$runtime"
	rm "/tmp/perf-$runtime.map"
	replay data --view functions
	holds "$named"
}

@test "without stored names, a program that has changed gives none, and --symfs finds the one with its build-id" {
	local named='rows | any(.function == "gather")' id

	cp "$MGEN" mgen
	MGEN=$PWD/mgen record
	unpack --bare <data >bare
	mv bare data
	mkdir -p "root$PWD"
	mv mgen original
	# The same code and symbols under another build-id.
	id=$(readelf -n original | sed -n 's/.*Build ID: //p')
	cp original mgen
	overwrite mgen $((0x$(objdump -h mgen | awk '$2 == ".note.gnu.build-id" { print $6 }') + 16)) changed
	replay data --view functions
	holds "(rows | total(.samples)) >= 20 and ($named | not)"
	cp mgen "root$PWD"
	replay data --view functions --symfs root
	holds "$named | not"
	cp original "root$PWD/mgen"
	replay data --view functions --symfs root
	holds "$named"
	install -D original "archive/.debug/.build-id/${id:0:2}/${id:2}/elf"
	replay data --view functions --symfs archive
	holds "$named"
}

@test "the vDSO has names in a replay on the kernel that made the recording, and on no other" {
	local named='rows | any(.module == "[vdso]" and (.function // "" | test("getcpu$")))'

	cc -O1 -o caller "$ROOT/test/fixtures/vdso.c"
	spawn ./caller
	start_monitor -p "$PID" --record data --view functions
	wait_until holds "$named"
	stop_monitor || (($? == 143))
	unpack --bare <data >bare
	replay bare --view functions
	holds "$named"
	LC_ALL=C sed -E 's/("name":"\[vdso\]"[^}]*"build_id":")[0-9a-f]{8}/\100000000/g' bare >other
	replay other --view functions
	holds "(rows | any(.module == \"[vdso]\")) and ($named | not)"
}

# The counts are perf script's. The run time and the intervals are what the live run printed.
@test "a recording in version 1 of the format keeps its figures" {
	replay "$FIXTURE" --view processes,areas
	same "$(<err)" ""
	holds '.[0] | .source == "timer" and .time == "2026-12-25T14:52:05.238Z"
		and (.samples | [.total, .memory, .unresolved]) == [151, 144, 7]
		and (.rows | map([.pid, .comm, .local, .remote])) == [[883, "mgen", 144, 0]]'
	holds '.[1].rows | map([.start, .size, .samples])
		== [["0x7f217b400000", 4194304, 112], ["0x7f217ac00000", 4194304, 32]]'
	replay "$FIXTURE" --interval 0.01
	holds 'map([.interval_s, .rows[0].samples, .rows[0].cpu_pct])
		== [[0.154, 68, 47.88], [0.152, 73, 48.47], [0.007, 3, 48.22]]'
}

# The counts are perf script's here too. Its program is gone, so the names are those that it holds.
@test "so does one that is compressed and has names, but no checksums" {
	local file=$ROOT/test/fixtures/version1-compressed.data

	replay "$file" --view processes,functions,placement
	same "$(<err)" ""
	holds '.[0] | (.samples | [.total, .memory]) == [175, 156] and all(.notes[]; test("damaged") | not)'
	holds '.[1].rows[0] | [.function, .samples] == ["gather", 155]'
	holds '.[2].rows | map(.cmdline) == ["./mgen -k gather -m 4 -s 1"]'
	replay "$file" --interval 0.01 -n 4
	holds 'map([.interval_s, .samples.memory, .rows[0].cpu_pct])
		== [[0.319, 59, 24.67], [0.301, 40, 13.53], [0.296, 36, 12.46], [0.12, 21, 19.06]]'
	numatop -i "$file" --fail-above stall_pct=100 >out
}

@test "a recording in a later version of the format is refused" {
	LC_ALL=C sed 's/"version":1/"version":9/' "$FIXTURE" >data
	fails_with "version 9 of the format" numatop -i data
}
