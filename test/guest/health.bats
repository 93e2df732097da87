#!/usr/bin/env bats
# --check waits for the kernel's counts. ../replay/health.bats has the findings and their commands.

load host

setup_file() {
	boot two --devices --node-mib 256 -- checked_reclaim
}

@test "--check finds zone reclaim by itself, and its command stops the reclaim" {
	scene two checked_reclaim
	shows before.status '^3$'
	expect before.out '.[0].rows[0] | [.cause, .pid] | is(["zone-reclaim", null])'
	expect reclaimed.truth '(.[0] | above(256)), (.[1] | between(0; 12))'
	expect after.out '.[0].rows | map(select(.cause == "zone-reclaim" or .cause == "pressure")) | is([])'
}
