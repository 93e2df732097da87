#!/usr/bin/env bats
# Reading another machine's topology from a capture.
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

@test "a capture's nodes are read with their own ids, and nothing is sampled" {
	local system=capture/sys/devices/system

	mkdir -p $system/cpu $system/node/node{2,33}
	echo 0-2 >$system/cpu/online
	echo 2,33 >$system/node/online
	echo 0-3 >$system/node/node2/cpulist
	echo >$system/node/node33/cpulist
	echo 'Node 2 MemTotal: 0 kB' >$system/node/node2/meminfo
	echo 'Node 33 MemTotal: 8388608 kB' >$system/node/node33/meminfo
	numatop --sysroot capture --view nodes --format json >out
	holds 'rows | map([.node, .cpus, .mem_total]) == [[2, "0-2", 0], [33, "", 8589934592]]'
	holds 'length == 1 and .[0].samples.total == null and (rows | all(.samples == null))'
	numatop --sysroot capture --view nodes >text
	contains text '^ +33 .* 8\.0G '
	contains text 'Node 2 has no memory'
}

@test "captures of real machines give their expected nodes" {
	local captures=$ROOT/../shared/data/topologies archive name

	[[ -d $captures ]] || skip "there are no captures beside this checkout"
	for archive in "$captures"/*.tar.gz; do
		name=$(basename "$archive" .tar.gz)
		mkdir "$name"
		tar -xzf "$archive" -C "$name"
		numatop --sysroot "$name" --view nodes --format json >out 2>stderr
		same "$(<stderr)" ''
		# A kernel without NUMA lists no node, and is shown as node 0.
		same "$(figure 'rows[] | [$name, .node, .cpus, (.mem_total | if . then . / 1024 else "-" end)] |
				@tsv' --arg name "$name")" \
			"$(awk -F '\t' -v OFS='\t' -v name="$name" '$1 == name {
				print $1, ($3 == "-" ? 0 : $3), ($5 == "-" ? "" : $5), $6 }' "$captures/expected.tsv")"
		numatop --sysroot "$name" --probe >probe
		contains probe "^Nodes: +$(figure 'rows | length')\$"
	done
}
