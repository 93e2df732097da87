#!/usr/bin/env bats
# --probe on this machine and on constructed ones, and the controls of the hardware sources.
# shellcheck disable=SC2016 # Code for jq is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# machine VENDOR FAMILY MODEL KERNEL [FLAG]: in the folder "capture".
machine() {
	mkdir -p capture/proc/sys/kernel capture/sys/devices/system/cpu
	printf 'vendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\nmodel name\t: Test\nflags\t\t: fpu %s\n' \
		"$1" "$2" "$3" "${5-}" >capture/proc/cpuinfo
	echo "$4" >capture/proc/sys/kernel/osrelease
	echo 0-3 >capture/sys/devices/system/cpu/online
}

# pmu NAME TYPE [FILE=TEXT]...
pmu() {
	local folder=capture/sys/bus/event_source/devices/$1 file

	mkdir -p "$folder"/{format,events}
	echo "$2" >"$folder/type"
	for file in "${@:3}"; do
		echo "${file#*=}" >"$folder/${file%%=*}"
	done
}

# probe ARGUMENT...: of the capture, into "out" as JSON and into "text".
probe() {
	numatop --sysroot capture --probe --format json "$@" >out
	numatop --sysroot capture --probe "$@" >text
}

# source_holds NAME FILTER
source_holds() {
	holds ".[0].sources[] | select(.name == \"$1\") | $2"
}

@test "on this machine each source has a verdict, and the self-test sees its own loads" {
	numatop --probe --format json >out
	holds '.[0].sources | map(.name) == ["ibs", "pebs", "timer", "ibs-fetch"] and
		all((., .[].features) | .[]; if .available then .reason == null else .reason and .cause end)'
	source_holds timer '.events[0] | .name == "cpu-clock" and .state == "runs"'
	holds '.[0].self_test | .passed and (.summary | test("^local buffer: [0-9]{2,} samples, 0% remote"))'
	numatop --probe >text
	contains text '^Source timer: works'
	contains text '^Self-test of [a-z]+: passed \(local buffer'
}

@test "Zen 2 on an old kernel: the processor or the kernel is blamed, and the bias is noted" {
	machine AuthenticAMD 0x17 0x31 4.18.0-553.el8.x86_64
	pmu cpu 4
	pmu ibs_op 11 format/cnt_ctl=config:19
	probe
	holds '.[0] | .source == "ibs" and .self_test == null and (.warnings | length == 2)'
	source_holds ibs '.features | map([.name, .cause, .remedy]) == [["cnt_ctl", null, null],
		["l3missonly", "processor", "it takes Zen 4 or later"],
		["ldlat", "processor", "it takes Zen 5 or later"],
		["swfilt", "kernel", "it takes Linux 6.14 or later"], ["cache events", null, null]]'
	contains text '^Source ibs: present$'
	contains text '^  ibs_op +type 11, config 0x80000: would be tried$'
	contains text '^  l3missonly +unavailable: .*Zen 4'
	contains text 'before 5\.3 may lack .*cnt_ctl'
	lacks text Self-test
}

@test "the notes follow the kernel's version, by number" {
	local kernel

	pmu ibs_op 11
	for kernel in 5.2.0:2 5.3.0:1 5.15.0-91-generic:1 6.1.0:0 6.12.9:0; do
		machine AuthenticAMD 0x17 0x31 "${kernel%:*}"
		numatop --sysroot capture --probe >text
		same "$kernel $(grep -c '^A kernel before' text)" "$kernel ${kernel#*:}"
	done
}

@test "Zen 5 on a new kernel has every feature, and the controls show in the event" {
	machine AuthenticAMD 0x1a 0x02 6.15.0
	pmu cpu 4
	pmu ibs_op 11 format/{cnt_ctl=config:19,l3missonly=config:16,ldlat=config1:0-11,swfilt=config2:0}
	pmu amd_umc_0 20 cpumask=0 format/{event=config:0-7,rdwrmask=config:8-9}
	probe --l3missonly on --cnt-ctl cycles --ldlat 256 --swfilt user --period 4096
	source_holds ibs '(.features | length == 5 and all(.available)) and
		(.events[0] | [.config, .config1, .config2] == ["0x10000", "0x100", "0x1"])'
	contains text '^DRAM bandwidth from amd_umc: present$'
	probe --l3missonly off --cnt-ctl ops
	source_holds ibs '.events[0].config == "0x80000"'
}

@test "a missing IBS is put down to the firmware, or to the hypervisor" {
	machine AuthenticAMD 0x19 0x11 4.19.0
	probe
	source_holds ibs '.cause == "firmware" and (.remedy | test("BIOS")) and .features == []'
	contains text '^Default source: +timer$'
	contains text '^DRAM bandwidth: unavailable: .*amd_uncore'
	lacks text 'A kernel before'
	machine AuthenticAMD 0x19 0x11 6.1.0 hypervisor
	probe
	source_holds ibs-fetch '.cause == "hypervisor" and .remedy == null'
}

@test "Intel gets PEBS" {
	machine GenuineIntel 6 143 6.1.0
	pmu cpu 4 format/{event=config:0-7,umask=config:8-15,ldlat=config1:0-15} \
		events/mem-loads=event=0xcd,umask=0x1,ldlat=3
	probe
	source_holds pebs '.events | map(.config) == ["0x1cd", "0x2d3", "0x1d3", "0x0", "0x1"]'
	contains text '^Default source: +pebs$'
	contains text '^Source ibs: unavailable: .*only on AMD'
}

@test "a bad value for a control is named" {
	local flag value

	for flag in l3missonly cnt-ctl swfilt ldlat period; do
		fails_with "--$flag needs a value" numatop "--$flag"
		fails_with "Invalid --$flag 'maybe'\. Give" numatop "--$flag" maybe
	done
	for value in 0 1.5 65536; do
		fails_with "Invalid --ldlat '$value'" numatop --ldlat "$value"
	done
	fails_with "Invalid --period '2147483648'" numatop --period 2147483648
}

@test "a control that the source lacks is an error" {
	local control

	for control in l3missonly=on cnt-ctl=ops ldlat=128 swfilt=user period=4096; do
		fails_with "--source timer: the source lacks --${control%=*}\." brief "--$control"
	done
}

@test "the other vendor's source is an error" {
	if grep -q GenuineIntel /proc/cpuinfo; then
		fails_with '--source ibs-fetch: .*only on AMD' numatop -n 1 --source ibs-fetch
	else
		fails_with '--source pebs: .*only on Intel' numatop -n 1 --source pebs
	fi
}
