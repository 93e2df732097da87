#!/usr/bin/env bats
# The filter of IBS, fetch sampling, the cache view, and nodes without memory or CPUs.
# shellcheck disable=SC2016 # jq has variables too.

load replay

EVERY_FETCH='fetches 1 --l3missonly off'

setup_file() {
	play zen4 --ibs zen4 -- 'fetches 0' 'fetches 1' "$EVERY_FETCH" caches --all 'filtered '{on,off}
	play tiers --ibs zen4 --cpuless-node -- tiers
	play zen3 --ibs zen3 --kernel "$OLDEST_KERNEL" -- 'fetches 1'
	# Nodes 0 and 1 are whole, 2 has no memory, and 3 has no CPUs.
	play uneven --nodes 3 --memoryless-node --cpuless-node -- 'placed 2 0 0' 'placed 0 3 100'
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

@test "with l3missonly the share is the same, from fewer interrupts" {
	local per_access='view("processes") | total(.samples.total) / (rows("mgen") | total(accesses))'

	needs_all_tests
	scene zen4 'filtered on'
	share_is_true report mgen
	expect report "$per_access | between(1; 1.15)"
	scene zen4 'filtered off'
	share_is_true report mgen
	expect report "$per_access | above(1.2)"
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

@test "nodes without memory or CPUs are listed as they are" {
	scene uneven 'placed 2 0 0'
	expect ibs 'view("nodes")[0].rows | map([.node, .cpus, .mem_total > 0])
		| is([[0, "0", true], [1, "1", true], [2, "2", false], [3, "", true]])'
}

@test "every access from a node without memory is remote, and explained" {
	local source

	scene uneven 'placed 2 0 0'
	for source in ibs timer; do
		expect $source '(rows("mgen") | mean(.remote_pct) | near(100; 0.001)),
			noted("Node 2 has no memory")'
	done
}

@test "memory on a node without CPUs is remote, though the hardware calls it near" {
	scene uneven 'placed 0 3 100'
	is_remote ibs mgen
	is_remote timer mgen
	expect ibs '(rows("mgen") | mean(.remote_latency_cycles) | within(1000; 2)),
		([view("nodes")[].rows[] | select(.node == 3).served_pct // empty] | median | above(80))'
}
