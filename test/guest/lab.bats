#!/usr/bin/env bats
# The emulated machine itself.

load host

@test "PCI is set up on one CPU, and the command has them all" {
	local kernel console=$BATS_TEST_TMPDIR/console

	for kernel in $(printf '%s\n' "$OLDEST_KERNEL" 6.12 | uniq); do
		run "$BATS_TEST_DIRNAME/guest" --kernel "$kernel" --nodes 3 --cpus-per-node 4 \
			--node-mib 256 --timeout 600 --console "$console" -- nproc 3>&-
		echo "$kernel: $output"
		((status == 0))
		[[ ${lines[-1]} == 12 ]]
		grep -E 'smp: Brought up [0-9]+ nodes?, 1 CPU' "$console"
	done
}
