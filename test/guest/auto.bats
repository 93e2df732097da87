#!/usr/bin/env bats
# --auto as the shipped unit and beside numad, and --apply from the screen.

# shellcheck source=test/guest/host.bash
source "$BATS_TEST_DIRNAME/host.bash"

setup_file() {
	boot systemd --systemd -- auto_unit --all auto_aside apply_key
}

# The load has 6144 pages on the other node.
is_mended() {
	expect "$1" '.[0].displaced | between(6000; 6144)'
}

is_untouched() {
	expect "$1" '.[0].displaced | is(0)'
}

@test "the shipped unit mends a service that starts later, and --undo takes that back once it has stopped" {
	scene systemd auto_unit
	shows auto.out 'Z KEPT tool-witness \([0-9]+\): .* before, and .* after\. .*move its .*pages.*\(misplaced, '
	shows stopped '^Result=success'
	shows stopped '^ExecMainStatus=0'
	is_mended mended
	shows undo.status '^0$'
	is_untouched undone
	diff start.masks mended.masks
}

@test "--auto moves nothing while numad runs, says so once, and goes on when that has gone" {
	needs_all_tests
	scene systemd auto_aside
	is_untouched beside
	[[ $(grep -c 'LEFT tool-witness.*numad' auto.out) == 1 ]]
	is_mended alone
}

@test "the advice window applies advice, but only after a yes" {
	needs_all_tests
	scene systemd apply_key
	is_untouched unasked
	shows result 'UNDO numatop --undo -p [0-9]+'
	is_mended mended
}
