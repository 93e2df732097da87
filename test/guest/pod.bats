#!/usr/bin/env bats
# The DaemonSet's privileges are enough on several nodes, and each of them is needed.

load host

setup_file() {
	local folder=${BUILD:-build}/pod

	has_all_tests || return 0
	rm -rf "$folder"
	"$LAB/../../scripts/make-root" "$NUMATOP" "$folder/root"
	"$LAB/../deploy/pod-options" /tmp/node >"$folder/options"
	boot podman --node-mib 768 -- remote_pod local_pod
}

setup() {
	needs_all_tests
}

@test "from a pod, another pod's finding has its names, its cpuset and its function" {
	scene podman remote_pod
	shows whole '^numatop_finding\{source="ibs",service="cart-0/redis",namespace="shop",pod="cart-0",container="redis",cause="policy"\} 1$'
	lacks whole '^numatop_blind.* 1$'
	shows whole.json '"bound_by":"cpuset.mems in /sys/fs/cgroup/kubepods/pod0b5c'
	shows whole.json '"function":"read_range"'
}

@test "the function takes DAC_READ_SEARCH, and the cpuset takes the node's cgroups" {
	scene podman remote_pod
	lacks unsearching.json read_range
	shows unmounted.json '"bound_by":null'
}

@test "with a privilege less, a healthy machine is unknown, and the metrics say why" {
	local dropped

	scene podman local_pod
	shows whole 'verdict="healthy"\} 1$'
	for dropped in PERFMON SYS_PTRACE hostPID; do
		shows $dropped '^numatop_blind.*"hidden"\} 1$'
		shows $dropped '^numatop_verdict_unknown.*"hidden"\} 1$'
	done
	shows unplaced 'verdict="unknown"\} 1$'
}

@test "under the runtime's seccomp filter it has no source, and says so" {
	scene podman local_pod
	shows seccomp '^numatop_blind\{source="none",reason="no-source"\} 1$'
}
