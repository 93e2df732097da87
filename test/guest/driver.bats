#!/usr/bin/env bats
# Each source and each control, opened on the kernel's own driver, and what --probe says of them.
# shellcheck disable=SC2016 # jq has variables too.

load host

setup_file() {
	boot zen4 --ibs zen4 -- sides count_control features starved_probe 'fetches 1' numatop_records
	boot zen3 --ibs zen3 --kernel "$OLDEST_KERNEL" -- sides features
	# With QEMU's signature hidden, the timer decodes backwards as it does on hardware.
	boot off --ibs off --cpu EPYC-Milan,tcg-cpuid=off -- sides features fallback
}

# refused NAME REGEX: for a run of attempt.
refused() {
	shows "$1.status" '^1$'
	shows "$1.err" "$2"
	[[ ! -s $1.out ]]
}

# feature_is SOURCE NAME JSON: its availability, errno, cause and remedy.
feature_is() {
	expect probe.out '[.[0].sources[] | select(.name == $source).features[] | select(.name == $name)
		| .available, .errno, .cause, .remedy] | is($wanted)' \
		--arg source "$1" --arg name "$2" --argjson wanted "$3"
}

@test "each source puts each load on its side, and IBS gives it its latency" {
	sides_are_true zen4 ibs
	sides_are_true zen3 ibs
	sides_are_true off timer
}

@test "the counters run beside IBS" {
	local machine

	for machine in zen4 zen3; do
		scene "$machine" sides
		expect report 'rows("mgen") | (total(.rma), total(.lma), total(.cpi) | above(0)),
			(map(.estimated // [] | .[] | select(test("ma$"))) | is([]))'
	done
}

@test "fetches are sampled, on the node of their code" {
	scene zen4 'fetches 1'
	expect report '(map(.source) | unique | is(["ibs-fetch"])),
		(of_function("from_memory") | [mean(.remote_pct), mean(.latency_cycles)] | map(round) | is([100, 640]))'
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

@test "--probe names the counters that never run" {
	scene zen4 starved_probe
	shows probe 'remote DRAM fills .*opens but never runs'
	shows probe 'cycles .*opens but never runs'
	shows probe 'ibs_op .*: runs$'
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

@test "a virtual machine without IBS falls back to the timer and blames the hypervisor" {
	scene off fallback
	expect auto.out '(.[0].source | is("timer")), noted("hypervisor")'
	shows probe '^Default source: +timer'
	shows probe '^Source ibs: unavailable: .*hypervisor'
	lacks probe 'as root|sysctl|CAP_'
	shows ibs.status '^1$'
	shows ibs.err 'hypervisor'
}

@test "an IBS recording with counters replays to the live figures" {
	# Pages' nodes and unsampled areas are looked up in the process, and code may be named at another time.
	local comparable='select(.view | IN("functions", "callchains") | not)
		| del(.rows[] | .resident, .page_nodes) | del(select(.view == "areas").rows[] | select(.samples == 0))'

	scene zen4 numatop_records
	grep '^{' live >live.json
	# The guest did not see the host's debugging information, which names more variables.
	"$LAB/../tools/mask-programs" symfs <data
	"$NUMATOP" -i data --symfs symfs --format json --interval 0.01 \
		--view processes,threads,areas,functions,callchains,nodes,matrix,levels >replayed
	diff <(jq "$comparable" live.json) <(jq "$comparable" replayed)
	expect replayed '(.[0].source | is("ibs")), (rows("far") | total(.rma), total(.cpi) | above(0)),
		(of_function("load_remote") | check(length > 0 and . == ($live | of_function("load_remote"));
			"the live rows") | length)' --slurpfile live live.json
}
