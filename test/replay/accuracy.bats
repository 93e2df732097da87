#!/usr/bin/env bats
# numatop's figures against what mgen, perf stat and the model's rules say they are.
# shellcheck disable=SC2016 # jq has variables too.

load replay

# A recording holds decoded samples, so a fixture of each generation would test nothing more.
IBS_MACHINES=(zen4)
COUNTING_MACHINES=(zen4)
if has_all_tests; then
	IBS_MACHINES+=(zen3 zen4-6.1 zen3-6.1)
	COUNTING_MACHINES+=(zen3 zen3-6.1)
fi

setup_file() {
	local shares=('share '{0,25,75,100})
	local ibs=("${shares[@]}" 'share 0 -a' 'share 100 -a')

	play zen4 --ibs zen4 -- "${ibs[@]}" counters default_rate redis
	play zen3 --ibs zen3 -- --all "${ibs[@]}" counters
	play zen4-6.1 --ibs zen4 --kernel 6.1 -- --all "${ibs[@]}"
	play zen3-6.1 --ibs zen3 --kernel 6.1 -- --all "${ibs[@]}" counters
	play zen4-raw --ibs zen4 --raw-only -- --all "${shares[@]}"
	play zen3-raw --ibs zen3 --kernel 6.1 --raw-only -- --all "${shares[@]}"
	# With QEMU's signature hidden, the timer decodes backwards as it does on hardware.
	play timer --ibs off --cpu EPYC-Milan,tcg-cpuid=off -- "${shares[@]}" skid
	play no-counters --no-core-pmu -- estimates --all skid
}

# shares_are_true MACHINE SOURCE
shares_are_true() {
	local percent

	for percent in 0 25 75 100; do
		scene "$1" "share $percent"
		expect report "map(.source) | unique | is([\"$2\"])"
		share_is_true report mgen
	done
}

# latency_is_true PERCENT: for the mix that was sampled, since its error has tests of its own.
latency_is_true() {
	expect report 'rows("mgen") | mean(.remote_pct) as $share
		| (mean(.latency_cycles) | within(200 + 4.4 * $share; 2)),
		  (select($percent < 100) | mean(.local_latency_cycles) | within(200; 2)),
		  (select($percent > 0) | mean(.remote_latency_cycles) | within(640; 2))' \
		--argjson percent "$1"
}

@test "the remote share is within 3 points with Zen 4 IBS" {
	shares_are_true zen4 ibs
}

@test "the remote share is within 3 points with Zen 3 IBS" {
	needs_all_tests
	shares_are_true zen3 ibs
}

@test "the remote share is within 3 points in Linux 6.1's encoding of Zen 4 IBS" {
	needs_all_tests
	shares_are_true zen4-6.1 ibs
}

@test "the remote share is within 3 points in Linux 6.1's encoding of Zen 3 IBS" {
	needs_all_tests
	shares_are_true zen3-6.1 ibs
}

@test "the remote share is within 3 points from the raw registers alone" {
	needs_all_tests
	shares_are_true zen4-raw ibs
	shares_are_true zen3-raw ibs
}

@test "the remote share is within 3 points with the timer" {
	shares_are_true timer timer
}

@test "a tick that lands after a load finds its node, its area and its line" {
	local side
	local -A remote_pct=([near]=0 [far]=100)

	scene timer skid
	# Three loads in four are remote. The host's caches move the share of the time.
	expect report 'rows("skid") | (total(accesses) | above(500)), (mean(.remote_pct) | near(75; 8))'
	for side in near far; do
		expect report '(area($start), of_function("read_" + $side) | mean(.remote_pct) | near($share; 0.001)),
			(of_function("read_" + $side) | map(.line) | unique | is([$line]))' --arg side $side \
			--arg start "$(start_of skid.truth $side)" --argjson share "${remote_pct[$side]}" \
			--argjson line "$(line_of read_$side)"
	done
}

@test "where QEMU shows itself, the timer does not decode backwards" {
	needs_all_tests
	scene no-counters skid
	expect report '(view("processes") | total(.samples.total) | above(2999)),
		(rows("skid") | total(accesses) | between(0; 30))'
}

@test "the remote share is within 3 points at the default rate" {
	scene zen4 default_rate
	share_is_true report mgen
}

@test "a busy CPU takes at most 500 interrupts a second by default" {
	needs_all_tests
	scene zen4 default_rate
	expect report '[view("processes"), $periods[1:]] | transpose
		| map(select(.[0]) | . as [$interval, $period]
		| $interval.rows[0] | (.rma / .rpi * 1000) as $instructions
		| ($interval.samples.total + .rma / $period["remote DRAM fills"]
		   + .lma / $period["local DRAM fills"] + $instructions / $period.instructions
		   + $instructions * .cpi / $period.cycles) / $interval.interval_s)
		| median | between(1; 500)' --argjson periods "$(periods_of periods)"
}

@test "each of the two buffers is an area, at its address and on its side" {
	local machine

	for machine in "${IBS_MACHINES[@]}" timer; do
		scene "$machine" 'share 25'
		buffers_are_areas
	done
}

@test "latency is 200 cycles for local loads, 640 for remote ones, and their mean for a mix" {
	local machine percent

	for machine in "${IBS_MACHINES[@]}" ${ALL_TESTS:+zen4-raw zen3-raw}; do
		for percent in 0 25 75 100; do
			scene "$machine" "share $percent"
			latency_is_true "$percent"
		done
	done
}

@test "remote stores count in neither the share nor the latency" {
	local machine

	for machine in "${IBS_MACHINES[@]}"; do
		scene "$machine" 'share 0 -a'
		share_is_true report mgen
		expect report 'rows("mgen") | total(.samples) / total(accesses) | above(1.2)'
		latency_is_true 0
	done
}

@test "cache hits count in neither the share nor the latency" {
	local machine

	for machine in "${IBS_MACHINES[@]}"; do
		scene "$machine" 'share 100 -a'
		share_is_true report mgen
		latency_is_true 100
	done
}

@test "nanoseconds are cycles at the clock that is shown" {
	local machine

	for machine in "${IBS_MACHINES[@]}"; do
		scene "$machine" 'share 25'
		expect report 'pairs("processes"; "nodes")
			| map(select(.[0].rows[0].latency_ns)
			      | (.[1].rows[] | select(.node == 0).clock_mhz) as $mhz
			      | .[0].rows[0] | .latency_ns * $mhz / 1000 / .latency_cycles)
			| min, max | within(1; 1)'
	done
}

@test "RMA and LMA are within 10% of perf stat, and CPI is the model's 1" {
	local machine

	for machine in "${COUNTING_MACHINES[@]}"; do
		scene "$machine" counters
		fills_are_true report alone rma 10
		fills_are_true report alone lma 10
		expect report 'rows("alone") | (mean(.cpi) | within(1; 10)),
			(map(.estimated // [] | .[] | select(test("ma$"))) | is([]))'
	done
}

@test "two workloads on one CPU are each charged their own RMA and LMA" {
	local machine

	for machine in "${COUNTING_MACHINES[@]}"; do
		scene "$machine" counters
		fills_are_true report far rma 10
		fills_are_true report near lma 10
		expect report '(rows("far") | total(.lma) / total(.rma)),
			(rows("near") | total(.rma) / total(.lma)) | between(0; 0.3)'
	done
}

@test "without core counters RMA and LMA are marked as estimates, and CPI is null" {
	scene no-counters estimates
	expect report 'rows("mgen") | map(select(.local > 0 and .remote > 0))
		| (map(.cpi) | unique | is([null])),
		  (map(.estimated | contains(["rma", "lma"])) | unique | is([true])),
		  (mean(100 * .rma / (.rma + .lma) - .remote_pct) | near(0; 0.1))'
	"$NUMATOP" -i report.data >text
	shows text ' mgen .* ~[0-9.]+ +~[0-9.]+ '
	live shows probe 'no core PMU'
}

@test "with neither IBS nor counters, what cannot be measured is null" {
	scene no-counters estimates
	expect timer 'rows("mgen") | map(.latency_cycles, .latency_ns, .rma, .lma, .cpi)
		| unique | is([null])'
}

@test "Redis with its memory on another node is over 90% remote" {
	scene zen4 redis
	expect report 'rows("redis-server") | mean(.remote_pct) | above(90)'
}

@test "the heap of Redis leads its areas" {
	local heap

	scene zen4 redis
	# jemalloc's mapping is the one with the most anonymous pages.
	# It is not all remote: what has never been written is the zero page, on node 0.
	heap=$(sed -nE '/file=/d; s/^([0-9a-f]+) .* anon=([0-9]+) .*/\2 0x\1/p' numa_maps |
		sort -n | tail -n 1)
	expect report '[view("areas")[].rows[]] | group_by(.start, .name) | max_by(total(accesses))
		| (.[0] | [.start, .name] | is([$heap, "[anon]"])), (mean(.remote_pct) | above(90))' \
		--arg heap "${heap#* }"
}
