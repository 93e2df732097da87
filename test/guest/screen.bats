#!/usr/bin/env bats
# The screen on four nodes. "near" is busy and 2% remote on node 0; "far" is less busy and all
# remote on node 1.

load host

RED=$'\e\\[31m'
ANY_COLOUR=$'\e\\[([0-9]+;)*([34][0-8]|9[0-7])[;m]'
ATTRIBUTES=$'(\e\\[[0-9;]*m)*'
HIGH_SHARE='(9[0-9]|100)'

setup_file() {
	boot four --nodes 4 --node-mib 256 -- --all screen
}

setup() {
	needs_all_tests
	scene four screen
}

@test "each node has bars for CPU, memory and remote share" {
	local node

	for node in 0 1 2 3; do
		shows colour "^Node $node CPU\[.*%\] memory\[.*M\] remote\[.*\]"
	done
	shows colour '^Node 0 .*remote\[\|{0,5} +[0-9]+%\]'
	shows colour "^Node 1 .*remote\[\|{20,} *$HIGH_SHARE%\]"
}

@test "nodes outside the scope are shown as not sampled" {
	shows colour 'CPUs 2/4'
	shows colour '^Node 3 .*remote\[ +-\]'
}

@test "a high remote share is red, and a low one is not" {
	shows colour.ansi " far .*$RED$ATTRIBUTES *$HIGH_SHARE\.[0-9]"
	shows colour.ansi "Node 1 .*remote.*$RED$ATTRIBUTES\|"
	lacks colour.ansi "( near |Node 0 .*remote).*$RED"
}

@test "NO_COLOR removes every colour, and a high remote share is underlined instead" {
	shows colour.ansi "$ANY_COLOUR"
	lacks plain.ansi "$ANY_COLOUR"
	shows plain.ansi $' far .*\e\\[([0-9]+;)*4m'"$ATTRIBUTES *$HIGH_SHARE\.[0-9]"
}

@test "the header follows the state of NUMA balancing" {
	shows plain 'balancing off'
	shows balancing 'balancing on'
}

@test "key 3 puts a process with only remote accesses first" {
	[[ $(awk '$2 ~ /^(near|far)$/ { print $2 }' sorted | xargs) == 'far near' ]]
}

@test "the dump gives a process with only remote accesses a high RMA/LMA, not 0" {
	shows dump '^ +PID +PROC +RMA\(K\) +LMA\(K\) +RMA/LMA '
	awk '$2 == "far" { ratio = $5 } END { print ratio; exit !(ratio == "inf" || ratio + 0 > 3) }' dump
}
