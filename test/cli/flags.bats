#!/usr/bin/env bats
# What each option does.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

@test "-h prints usage on stderr, and --help the same on stdout" {
	numatop -h >stdout 2>usage
	numatop --help >help 2>stderr
	same "$(cat stdout stderr)" ''
	cmp usage help
	for flag in -s -d -l -f -t -h -b -n -p --interval --view --format --source --probe --sysroot; do
		contains help " ${flag}[ ,]"
	done
}

@test "--version prints the version" {
	numatop --version >out
	contains out '^numatop [0-9]+\.[0-9]+\.[0-9]+$'
}

@test "-n counts intervals, and --interval sets their length" {
	numatop --format json -n 3 --interval 0.2 >out
	holds 'length == 3 and total(.interval_s) >= 0.59 and .[0].time < .[2].time'
	numatop --format json --iterations 2 --interval 0.01 >out
	holds 'length == 2'
}

@test "an interval is 2 seconds, or 5 with a dump" {
	spawn "$NUMATOP" -n 1 --format json -d dump >long
	numatop -n 1 --format json >out
	holds '.[0].interval_s | between(1.99; 4.9)'
	reap "$PID"
	mv long out
	holds '.[0].interval_s >= 4.99'
}

@test "-t ends the run, even within the first interval, and prints what it has" {
	numatop -t 0.3 --interval 1000 --format json >out
	holds 'length == 1 and .[0].interval_s >= 0.29'
}

# bats test_tags=measures,slow
@test "-s scales the sampling rate, in any case of letters" {
	local setting precision least most

	start_mgen -k alu -m 1 -t 2
	for setting in 'LOW 60 180' 'Normal 300 700' 'high 1200 2800'; do
		read -r precision least most <<<"$setting"
		start_monitor -s "$precision" -p "$LOAD"
		wait_until holds ".[1:] | total(.samples.total) as \$samples | \$samples >= 60 and
			(\$samples / total(.interval_s * .rows[0].cores) | between($least; $most))"
		stop_monitor
	done
}

@test "--all-cpus samples every online CPU" {
	needs_root
	brief --all-cpus --format json >out
	holds ".[0] | .cpus_sampled == .cpus_online and .cpus_online == $(getconf _NPROCESSORS_ONLN)"
}

@test "the log has whole seconds and a text on each line, and more of them at a higher level" {
	for level in 0 1 2; do
		echo stale >"log$level"
		brief -l "$level" -f "log$level" >/dev/null
	done
	same "$(<log0)" ''
	contains log1 '^[0-9]+: Sampling with timer'
	lacks log1 Interval
	contains log2 '^[0-9]+: Interval'
	same "$(grep -hvE '^[0-9]+: .' log1 log2)" ''
}

@test "-l without -f logs to stderr" {
	brief -l 2 --format json >out 2>stderr
	holds 'length == 1'
	contains stderr '^[0-9]+: Interval'
}

@test "--view prints each view named, in order, for each interval" {
	brief -n 2 --format json --view nodes,threads,areas,processes >out
	same "$(figure 'map(.view) | join(" ")')" \
		'nodes threads areas processes nodes threads areas processes'
}

@test "--probe names the source that a run then takes" {
	local source

	numatop --probe --format json >out
	source=$(figure '.[0].source')
	holds '.[0].sources | any(.name == "timer" and .available) and all(.available or .reason)'
	numatop --probe >text
	contains text "^Default source: +$source\$"
	contains text "^Online CPUs: +$(getconf _NPROCESSORS_ONLN)\$"
	numatop --source auto -n 1 --interval 0.05 --format json >out
	same "$(figure '.[0].source')" "$source"
}

@test "a virtual machine with no PMU gets the timer, and the hypervisor is named as the cause" {
	grep -qw hypervisor /proc/cpuinfo || skip "needs a virtual machine"
	grep -q AuthenticAMD /proc/cpuinfo || skip "needs an AMD processor"
	[[ ! -e /sys/bus/event_source/devices/ibs_op ]] || skip "this machine has IBS"
	numatop -n 1 --interval 0.05 >text
	numatop --probe >probe
	contains text 'source timer'
	for file in text probe; do
		contains "$file" 'ibs.*hypervisor'
		lacks "$file" '[Pp]ermission|as root'
	done
}
