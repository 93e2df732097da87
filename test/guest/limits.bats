#!/usr/bin/env bats
# Resource limits and permissions.

load host

setup_file() {
	boot wide --nodes 4 --cpus-per-node 4 --node-mib 256 -- file_limit memory_limit
	boot small -- unprivileged least_privilege forbidden
}

# sampled_every_cpu ATTEMPT
sampled_every_cpu() {
	shows "$1.status" '^0$'
	expect "$1.out" '.[0] | [.source, .cpus_sampled] | is(["ibs", 16])'
}

# was_refused STATUS REGEX
was_refused() {
	shows refused.status "^$1\$"
	shows refused.err "$2"
	[[ $(wc -l <refused.err) == 1 && ! -s refused.out ]]
}

@test "a low soft limit on open files is raised" {
	scene wide file_limit
	sampled_every_cpu soft
}

@test "a low hard limit on open files is named, with a number that is enough" {
	scene wide file_limit
	was_refused 1 "16 CPUs needs [0-9]+ open files.*RLIMIT_NOFILE\) is 32\."
	sampled_every_cpu advised
	expect advised.out '.[0].fills | is("any-fill")'
}

@test "rings shrink to fit a low limit on locked memory" {
	scene wide memory_limit
	is_remote report mgen
}

@test "too low a limit on locked memory is named, with a number that is enough" {
	scene wide memory_limit
	was_refused 1 "need [0-9]+ KiB of locked memory.*RLIMIT_MEMLOCK\) is 64 KiB"
	sampled_every_cpu advised
}

@test "at perf_event_paranoid 2 a user sees their own processes, and no others" {
	scene small unprivileged
	expect report '(map(.source) | unique | is(["timer"])), noted("only your own processes"),
		(rows("theirs") | is([]))'
	is_remote report ours
	shows probe '^Source ibs: unavailable: kernel.perf_event_paranoid is 2: run as root'
}

@test "counters that do not open are null, and --probe gives the errno" {
	scene small unprivileged
	expect report 'rows("ours") | map(.rma, .lma, .cpi) | unique | is([null])'
	shows probe 'remote DRAM fills .*does not open: EACCES'
	shows probe 'cpu-clock .*: runs$'
}

@test "at perf_event_paranoid 3 the exit status is 2, with a remedy that works" {
	scene small forbidden
	was_refused 2 "paranoid is 3: run as root, or run 'sysctl kernel.perf_event_paranoid=2'"
	shows advised.status '^0$'
	expect advised.out '.[0].source | is("timer")'
}

@test "ibs takes CAP_PERFMON, and its names and advice CAP_SYS_PTRACE too" {
	scene small least_privilege
	shows none.err 'perf_event_paranoid is 2'
	is_remote ibs.out mgen
	expect ibs.out 'noted("CAP_SYS_PTRACE")'
	expect ibs_names.out '(all_rows("functions")[0].function | is("load_remote")),
		(all_rows("advice")[0].cause | is("policy"))'
}

@test "the timer takes both for other users' processes, and with one says why it sees nothing" {
	scene small least_privilege
	is_remote timer.out mgen
	expect blind.out '(rows("mgen") | map(.remote_pct) | unique | is([null])), noted("CAP_SYS_PTRACE")'
}

@test "moving another user's pages takes CAP_SYS_PTRACE, and with --force CAP_SYS_NICE" {
	scene small least_privilege
	shows refused.err 'CAP_SYS_PTRACE'
	shows moved.err 'moved 4\.[0-9] MiB to node 0'
}
