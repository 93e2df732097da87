#!/usr/bin/env bats
# From a process to its code and data, in batch mode.
# shellcheck disable=SC2016 # jq has variables too.

load replay

setup_file() {
	play two -- 'code ibs' 'code timer' levels frameless kernel
}

# loads_are_placed SOURCE: half of mgen's loads are in each function. Before its loop, load_remote
# also reads its arguments from the stack, which is local, and a sample now and then falls there.
loads_are_placed() {
	local side
	local -A shares=([local]=0 [remote]=100) slack=([local]=0.001 [remote]=1)

	scene two "code $1"
	expect report "map(.source) | unique | is([\"$1\"])"
	for side in local remote; do
		expect report 'of_function("load_" + $side) | map(select(accesses > 0))
			| (mean(.remote_pct) | near($share; $slack)),
			  (mean(.access_pct) | near(50; 15)),
			  (map([(.file | endswith("test/mgen/lab.c")), .line]) | unique
			   | is([[true, $line]]))' --arg side $side --argjson slack "${slack[$side]}" \
			--argjson share "${shares[$side]}" --argjson line "$(line_of load_$side)"
	done
}

@test "IBS puts local and remote loads in their functions, files and lines" {
	loads_are_placed ibs
}

@test "the timer puts local and remote loads in their functions, files and lines" {
	loads_are_placed timer
}

@test "call chains lead from a load through every caller to main" {
	local source

	for source in ibs timer; do
		scene two "code $source"
		expect report 'chains | map(select(.[0] == "load_remote" and .[-1] == "main"))[0]
			| check(join(" ") | test("^load_remote lab_round run_slice run_slices "
				+ "descend descend work_run .*main$"); "the whole chain")'
	done
}

@test "the matrix has every pair of nodes, with its share, latency and distance" {
	local source

	for source in timer ibs; do
		scene two "code $source"
		expect report '(view("matrix")[0].rows | map([.cpu_node, .mem_node, .distance])
			| is([[0, 0, 10], [0, 1, 32], [1, 0, 32], [1, 1, 10]])),
			(all_rows("matrix") | map(select(.cpu_node == 0))
			 | (map(select(.mem_node == 1)) | total(accesses)) / total(accesses)
			 | near(0.5; 0.15)),
			(all_rows("matrix") | map(select(.cpu_node == 1).samples) | add | is(0))'
	done
	expect report 'all_rows("matrix") | map(select(.cpu_node == 0)) | group_by(.mem_node)
		| map(mean(.latency_cycles) | round) | is([200, 640])'
}

@test "the levels have each cache's loads and latency" {
	scene two levels
	expect ibs 'all_rows("levels") | map(select(.samples > 0)) | group_by(.level)
		| map({ key: .[0].level, value: . }) | from_entries
		| ([.L2, .L3, .["local DRAM"], .["remote DRAM"]] | map(map(.level_cycles) | median)
		   | is([14, 50, 200, 640])),
		  (.L1 | total(.samples) | above(50)),
		  (.["remote DRAM"] | mean(.tlb_miss_pct) | above(80))'
}

@test "the timer says that it cannot tell levels" {
	scene two levels
	expect timer 'view("levels") | (all_rows("levels") | is([])), noted("timer cannot tell")'
}

@test "an area is named after the global variable that was hit" {
	local source

	scene two levels
	for source in ibs timer; do
		expect $source 'all_rows("areas") | map([.name, .variable]) | unique
			| includes(["/tmp/bin/mgen:global_word", "global_word"])'
	done
}

@test "an anonymous mapping has the name that its program gave it" {
	scene two frameless
	expect fp 'area($start) | map([.name, .size]) | unique | is([["[anon:ledger]", 4194304]])' \
		--arg start "$(start_of named.truth named)"
}

@test "a program without frame pointers unwinds to main" {
	scene two frameless
	expect dwarf '(map(.source) | unique | is(["ibs"])),
		(chains | map(select(.[0] == "load_spot" and length > 1)[:3] | select(length == 3))
		 | unique | is([["load_spot", "run_round", "main"]]))'
	expect fp 'chains | includes(["load_spot"]),
		(map(select(. == ["load_spot", "run_round", "main"])) | is([]))'
}

@test "kernel frames are named, and lead to the program's own" {
	scene two kernel
	expect report '(all_rows("functions") | map(select(.module == "[kernel]"))
			| (total(.samples) | above(50)), (map(select(.function | not)) | is([]))),
		(chains | map(select(index("do_syscall_64")) | .[-1]) | unique
		 | check(any(. != null and test("^(_*(GI_*)?libc_)?(read|write)$"));
			 "with a libc call"))'
}
