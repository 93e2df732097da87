#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables too.
# Files that perf and numatop record in the guest, read on the host.

load host

setup() {
	needs_all_tests
}

setup_file() {
	boot zen4 -- --all perf_records numatop_records advice_records
}

# Each of these two prints a line for each memory sample: its pid, and local, remote or neither.
decoded_by_kernel() {
	perf script -f -i "$1" -G -F pid,tid,addr,data_src | awk -F '[ /]+' '
		{ sub(/^ +/, "") }
		$1 > 0 && $2 > 0 && $3 != "0" && /OP (LOAD|STORE)/ {
			print $1, /LOAD.LVL Local RAM/ ? "local" : /LOAD.LVL Remote[^|]* RAM/ ? "remote" : "neither"
		}'
}

decoded_from_registers() {
	perf script -f -D -i "$1" | awk '
		/^ibs_op_ctl:/ { address = 0; place = "neither" }
		/^ibs_op_data2:.*DataSrc 3=/ { place = /RmtNode 1/ ? "remote" : "local" }
		/^ibs_op_data3:/ { memory = /(Ld|St)Op 1/; if (!/LdOp 1/) place = "neither" }
		/^IbsDCLinAd:/ { address = $2 !~ /^0+$/ }
		/PERF_RECORD_SAMPLE/ {
			split($7, task, "[/:]")
			if (memory && address && task[1] > 0 && task[2] > 0)
				print task[1], place
		}'
}

# agrees FILE DECODER
agrees() {
	"$2" "$1" | jq -Rn '[inputs | split(" ")] | group_by(.[0])
		| map([(.[0][0] | tonumber), length,
		       (map(select(.[1] == "local")) | length), (map(select(.[1] == "remote")) | length)])
		| sort' >"$1.truth"
	"$NUMATOP" -i "$1" --format json >"$1.json"
	# A process has a row for each program that it ran.
	expect "$1.json" '.[0].rows | map(select(.samples > 0)) | group_by(.pid)
		| map([.[0].pid, total(.samples), total(.local), total(.remote)])
		| sort | is($truth[0])' --slurpfile truth "$1.truth"
	expect "$1.json" '(rows("near") | total(.local) | above(0)), (rows("far") | total(.remote) | above(0))'
}

@test "perf mem record agrees with perf script" {
	scene zen4 perf_records
	agrees mem.data decoded_by_kernel
}

@test "perf c2c record agrees with perf script" {
	scene zen4 perf_records
	agrees c2c.data decoded_by_kernel
}

@test "ibs_op with -d -W agrees with perf script: plain, compressed and in pipe form" {
	scene zen4 perf_records
	agrees op.data decoded_by_kernel
	agrees packed.data decoded_by_kernel
	agrees pipe.data decoded_by_kernel
}

@test "ibs_op with -R alone agrees with perf's dump of the registers" {
	scene zen4 perf_records
	agrees raw.data decoded_from_registers
}

@test "nodes, functions and call chains come from the file" {
	scene zen4 perf_records
	"$NUMATOP" -i mem.data --format json -p far --view nodes,matrix,functions,callchains \
		--symfs "$(symfs)" >views
	expect views '(all_rows("nodes") | map([.node, .cpus]) | is([[0, "0"], [1, "1"]])),
		(all_rows("matrix") | max_by(.remote) | [.cpu_node, .mem_node] | is([1, 0])),
		(of_function("load_remote") | total(.remote) | above(0)),
		(chains | map(.[:2]) | includes(["load_remote", "lab_round"]))'
}

@test "another machine gives the same cause and command, and names the kernel's code" {
	scene zen4 advice_records
	"$NUMATOP" -i data --format json --view advice --interval 0.01 >replayed
	expect replayed '($live | view("advice") | map(select(.rows[0].command))[-1]) as $advised
		| map(select(.time == $advised.time))[0].rows[0]
		| (.cause | is("policy")), (.command | sub("^[^ ]*numatop[^ ]*"; "") | is($advised.rows[0].command | sub("^[^ ]*numatop[^ ]*"; "")))' \
		--slurpfile live live
	"$NUMATOP" -i "$BATS_FILE_TMPDIR/zen4/numatop_records/data" --format json --view functions >replayed
	expect replayed '[.[0].rows[] | select(.module == "[kernel]" and .function)] | length | above(0)'
}

@test "a recording that lacks the policies gives no command, and says how to get them" {
	scene zen4 advice_records
	"$BATS_TEST_DIRNAME/../tools/unpack" --bare <data >bare
	"$NUMATOP" -i bare --format json --view advice >replayed
	expect replayed '(all_rows("advice") | map(.command) | unique | is([null])), noted("Record with --view advice")'
}

# A folder that has the loads where the guest had them.
symfs() {
	install -D -t "$BATS_TEST_TMPDIR/tmp/bin" "${NUMATOP%/*}"/{mgen,tool-placed}
	echo "$BATS_TEST_TMPDIR"
}
