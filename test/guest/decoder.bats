#!/usr/bin/env bats
# Our reading of the raw IBS registers against the kernel's, and in place of it.
# shellcheck disable=SC2016 # jq has variables too.

load host

# The rarest case is one sample in 500.
COMPARE='compared 10000'

setup_file() {
	boot zen4 --ibs zen4 --random-registers 1 -- "$COMPARE"
	boot zen3 --ibs zen3 --random-registers 2 -- "$COMPARE"
	boot zen2 --ibs zen3 --cpu EPYC-Rome --random-registers 3 -- "$COMPARE"
	boot zen4-6.1 --ibs zen4 --kernel 6.1 --random-registers 4 -- --all "$COMPARE flags-only"
	boot zen3-6.1 --ibs zen3 --kernel 6.1 --random-registers 5 -- --all "$COMPARE flags-only"
	boot zen4-raw --ibs zen4 --raw-only -- 'compared 1000' sides
	boot zen3-raw --ibs zen3 --kernel "$OLDEST_KERNEL" --raw-only -- 'compared 1000' sides
}

# met KIND CASE...: the cases of that kind were these, and no others.
met() {
	expect report '.[0].cases | keys | map(select(startswith($kind)) | ltrimstr($kind))
		| is($wanted | split(" ") | sort)' --arg kind "$1 " --arg wanted "${*:2}"
}

# decoders_agree: in every sample, and with every input that is not a matter of generation.
decoders_agree() {
	expect report '.[0] | ([.samples, .differing] | is([10000, 0])),
		(.cases | .["uncached I/O"] | above(0)),
		(.cases | keys | map(select(startswith("erratum"))) | length | is(8))'
	met source {0..31}/{0,1}
	met op 1 2 4
	met lock 1 2
	met tlb 1 a 12 14
	met valid 0 1 2 3
}

# A level is written as the kernel gave it: mem_lvl/lvl_num/remote/hops.
# These are uncached, L1, L2, the fill buffer and unknown, which are all that a store can be.
ANY_OP=(2002/8/0/0 a/1/0/0 22/2/0/0 12/c/0/0 1/f/0/0)
ANY_OP_61=(2002/0/0/0 a/0/0/0 22/0/0/0 12/0/0/0 1/0/0/0)
# Local DRAM, remote DRAM, a cache in another node, and I/O.
ANY_ZEN=(82/d/0/0 102/d/1/2 802/b/1/2 1002/a/0/0)
ANY_ZEN_61=(82/0/0/0 102/0/0/0 802/0/0/0 1000/a/0/0 1000/a/1/2)
PMEM_AND_CXL=(0/{e,9}/{0/0,1/2})

@test "Zen 4 registers decode as in Linux 6.12, at every level" {
	scene zen4 "$COMPARE"
	decoders_agree
	met load "${ANY_OP[@]}" "${ANY_ZEN[@]}" "${PMEM_AND_CXL[@]}" 42/3/0/0 402/b/1/1
	met store "${ANY_OP[@]}"
	met snoop 1 10
}

@test "Zen 3 registers decode as in Linux 6.12, errata included" {
	scene zen3 "$COMPARE"
	decoders_agree
	met load "${ANY_OP[@]}" "${ANY_ZEN[@]}" 442/b/0/1
	met store "${ANY_OP[@]}"
	met snoop 1
}

@test "Zen 2 registers, which lack those errata, decode as in Linux 6.12" {
	scene zen2 "$COMPARE"
	decoders_agree
	met load "${ANY_OP[@]}" "${ANY_ZEN[@]}" 442/b/0/1
	met store "${ANY_OP[@]}"
	met snoop 1 10
}

@test "Zen 4 registers decode as in Linux 6.1, at every level" {
	needs_all_tests
	scene zen4-6.1 "$COMPARE flags-only"
	decoders_agree
	met load "${ANY_OP_61[@]}" "${ANY_ZEN_61[@]}" "${PMEM_AND_CXL[@]}" 42/0/0/0 402/0/0/0
	met store "${ANY_OP_61[@]}"
	met snoop 1 10
}

@test "Zen 3 registers decode as in Linux 6.1, errata included" {
	needs_all_tests
	scene zen3-6.1 "$COMPARE flags-only"
	decoders_agree
	met load "${ANY_OP_61[@]}" "${ANY_ZEN_61[@]}" 442/0/0/0
	met store "${ANY_OP_61[@]}"
	met snoop 1
}

@test "a raw-only guest blanks every sample, and the comparison sees it" {
	local machine

	for machine in zen4-raw zen3-raw; do
		scene "$machine" 'compared 1000'
		expect report '.[0] | (.blank | is(1000)), (.differing | above(0))'
	done
}

@test "from the raw registers alone, each load has its side and its latency" {
	local machine

	for machine in zen4-raw zen3-raw; do
		sides_are_true "$machine" ibs
	done
}
