#!/usr/bin/env bats
# The controls of IBS, fetch sampling, memory tiers, the cache view and --probe.
# shellcheck disable=SC2016 # jq has variables too.

load host

EVERY_FETCH='fetches 1 --l3missonly off'

setup_file() {
	boot zen4 --ibs zen4 -- 'filtered on' 'filtered off' count_control features \
		'fetches 0' 'fetches 1' "$EVERY_FETCH" caches
	boot tiers --ibs zen4 --cpuless-node -- tiers
	boot zen3 --ibs zen3 --kernel "$OLDEST_KERNEL" -- features 'fetches 1'
	boot off --ibs off -- features
}

# refused NAME REGEX: for a run of attempt.
refused() {
	shows "$1.status" '^1$'
	shows "$1.err" "$2"
	[[ ! -s $1.out ]]
}

# spinners_are JSON: for each function of tool-fetches that missed, its remote share and latency.
spinners_are() {
	expect report '[view("functions")[].rows[] | select(.function // "" | startswith("from_"))]
		| group_by(.function)
		| map({ key: .[0].function,
			value: (if total(accesses) == 0 then "cached"
				else [mean(.remote_pct), mean(.latency_cycles)] | map(round) end) })
		| from_entries | is($wanted)' --argjson wanted "$1"
}

# pair_serves FILE CPU-NODE MEMORY-NODE: nearly all accesses. The rest are the kernel's.
pair_serves() {
	expect "$1" '[view("matrix")[].rows[]]
		| 100 * total(select([.cpu_node, .mem_node] == $pair) | accesses) / total(accesses)
		| above(80)' --argjson pair "[$2, $3]"
}

cache_rows() {
	echo "[view(\"cache\")[].rows[] | select(.comm == \"$1\")]"
}

# cache_event_is_true NAME KEY EVENT
# Unscaled, a count would be 80% short. A busy host stalls the guest in some events' turns and not
# in others', which gives a scaled one a standard deviation of 5%.
cache_event_is_true() {
	expect report "$(cache_rows "$1") | total(.$2) | within($(counted "$1.stat" "$3:D"); 30)"
}

# feature_is SOURCE NAME JSON: its availability, errno, cause and remedy.
feature_is() {
	expect probe.out '[.[0].sources[] | select(.name == $source).features[] | select(.name == $name)
		| .available, .errno, .cause, .remedy] | is($wanted)' \
		--arg source "$1" --arg name "$2" --argjson wanted "$3"
}

@test "with l3missonly the share is the same, from fewer interrupts" {
	local per_access='view("processes") | total(.samples.total) / (rows("mgen") | total(accesses))'

	scene zen4 'filtered on'
	share_is_true report mgen
	expect report "$per_access | between(1; 1.15)"
	scene zen4 'filtered off'
	share_is_true report mgen
	expect report "$per_access | above(1.2)"
}

@test "counting cycles marks the share as an estimate, and counting ops does not" {
	local marked='rows("mgen") | map(select(.remote_pct) | .estimated // [] | any(. == "remote_pct"))'

	scene zen4 count_control
	expect cycles "$marked | unique | is([true])"
	expect ops "$marked | unique | is([false])"
	is_remote cycles mgen
}

@test "a control that the machine lacks is an error that says what it takes" {
	local machine

	for machine in zen4 zen3; do
		scene "$machine" features
		refused ldlat 'lacks ldlat.*Zen 5'
		refused swfilt 'lacks swfilt.*Linux 6\.14'
	done
	refused l3missonly 'lacks l3missonly.*Zen 4'
	scene zen4 features
	shows l3missonly.status '^0$'
}

@test "loads from a node without CPUs are a tier of their own, on that node" {
	local tiers='[view("levels")[].rows[]] | group_by(.level) | max_by(total(accesses))'

	scene tiers tiers
	expect cxl.json "$tiers"' | (.[0].level | is("CXL")), (mean(.latency_cycles) | within(1000; 1))'
	pair_serves cxl.json 0 2
	expect dram.json "$tiers"' | .[0].level | is("remote DRAM")'
	pair_serves dram.json 1 0
}

@test "fills from CXL are counted apart from RMA" {
	scene tiers tiers
	expect cxl.json 'rows("cxl") | total(.rma) / total(.cxl_fills) | between(0; 0.2)'
	expect dram.json 'rows("dram") | total(.cxl_fills) / total(.rma) | between(0; 0.2)'
}

@test "fetches that miss L3 are shown by function, and by the node of their code" {
	scene zen4 'fetches 0'
	expect report 'map(.source) | unique | is(["ibs-fetch"])'
	spinners_are '{"from_memory": [0, 200]}'
	pair_serves report 0 0
	scene zen4 'fetches 1'
	spinners_are '{"from_memory": [100, 640]}'
	pair_serves report 0 1
}

@test "without the filter, fetches that L2 and L3 serve are neither local nor remote" {
	scene zen4 "$EVERY_FETCH"
	spinners_are '{"from_l2": "cached", "from_l3": "cached", "from_memory": [100, 640]}'
}

@test "on Zen 3 all fetches that miss L2 count, and its faulty IcMiss is ignored" {
	scene zen3 'fetches 1'
	spinners_are '{"from_l3": [100, 50], "from_memory": [100, 640]}'
	pair_serves report 0 1
}

@test "the cache view is within 30% of perf stat, though its events take turns" {
	scene zen4 caches
	cache_event_is_true l1d l1d_accesses r0729
	cache_event_is_true l1d l1d_misses re860
	cache_event_is_true dtlb dtlb_l1_misses rff45
	cache_event_is_true dtlb dtlb_walks rf045
	cache_event_is_true dtlb instructions instructions
}

@test "in huge pages, only the globals miss the L1 TLB, and hardly anything walks" {
	scene zen4 caches
	expect report "$(cache_rows l1d)"' | total(.l1d_misses) as $misses
		| (total(.dtlb_l1_misses) / $misses | between(0.05; 0.5)),
		  (total(.dtlb_walks) / total(.dtlb_l1_misses) | between(0; 0.5))'
}

@test "each figure of the cache view is its count for 1000 instructions" {
	local key

	scene zen4 caches
	for key in l1d_accesses l1d_misses dtlb_l1_misses dtlb_walks; do
		expect report "$(cache_rows dtlb)"' | map(select(.instructions > 0 and .[$key] > 0)
			| .[$key + "_pki"] - 1000 * .[$key] / .instructions) | min, max | near(0; 0.1)' \
			--arg key "$key"
	done
}

@test "--probe tells which features each generation has, and why it lacks the others" {
	local machine present='[true, null, null, null]'

	for machine in zen4 zen3; do
		scene "$machine" features
		feature_is ibs cnt_ctl "$present"
		feature_is ibs ldlat '[false, null, "processor", "it takes Zen 5 or later"]'
		feature_is ibs swfilt '[false, null, "kernel", "it takes Linux 6.14 or later"]'
	done
	feature_is ibs l3missonly '[false, null, "processor", "it takes Zen 4 or later"]'
	scene zen4 features
	feature_is ibs l3missonly "$present"
	feature_is ibs-fetch l3missonly "$present"
}

@test "without IBS, --probe blames the hypervisor and offers no feature of it" {
	scene off features
	expect probe.out '.[0].sources | map(select(.name | startswith("ibs")))
		| (map([.available, .errno, .cause]) | is([range(2) | [false, null, "hypervisor"]])),
		  (map(.features[] | select(.available)) | is([]))'
}

@test "the self-test of --probe passes with each source" {
	local machine

	for machine in zen4:ibs zen3:ibs off:timer; do
		scene "${machine%:*}" features
		shows probe.status '^0$'
		expect probe.out '.[0] | .self_test.summary, ([.source, .self_test.passed] | is([$source, true]))' \
			--arg source "${machine#*:}"
	done
}
