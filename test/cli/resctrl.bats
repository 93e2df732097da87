#!/usr/bin/env bats
# The cache and bandwidth windows, with the folder "fs" in the place of /sys/fs.
# shellcheck disable=SC2016 # Code for inner shells is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/screen.bash"

setup_file() {
	cc -D_GNU_SOURCE -shared -fPIC -o "$BATS_FILE_TMPDIR/shim.so" "$ROOT/test/fixtures/resctrl.c"
}

# Opens the cache window on the latest mgen. Sets GROUP, the folder that numatop is to make.
open_cache_window() {
	mkdir -p fs/resctrl
	unshare -m mount --bind fs /sys/fs || skip "needs a mount namespace"
	cat >enter <<-END
		mount --bind fs /sys/fs
		cat /proc/self/mounts >mounts
		ASAN_OPTIONS=\$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD="$BATS_FILE_TMPDIR/shim.so" exec "\$@"
	END
	open_terminal 80x24 'exec unshare -m sh -e enter "$NUMATOP" --source timer --interval 0.1 -p '"$LOAD"
	see "^ *$LOAD "
	press Enter o
	GROUP=fs/resctrl/mon_groups/numatop-$(<pid)
}

is_as_found() {
	diff -r found fs
}

@test "a monitoring group lasts as long as its windows, and the rest is left as found" {
	start_mgen -k sleep -m 1 -t 2
	mkdir -p fs/resctrl/{info/L3_MON,mon_groups/theirs,gold/mon_groups}
	echo 1 | tee fs/resctrl/{,mon_groups/theirs/}tasks >/dev/null
	echo 2 >fs/resctrl/gold/tasks
	cp -r fs found

	open_cache_window
	eventually cell_near "$LOAD" 'LLC.OCCUPANCY(MB)' 3.5 0
	same "$(sort "$GROUP/tasks")" "$(cd "/proc/$LOAD/task" && printf '%s\n' * | sort)"
	press p
	see 'memory bandwidth' "^ *$LOAD .* 0\.0MB +0\.0MB "
	press h
	wait_until is_as_found
	press Enter o
	eventually cell_near "$LOAD" 'LLC.OCCUPANCY(MB)' 3.5 0
	quit
	is_as_found

	for signal in TERM HUP; do
		open_cache_window
		wait_until test -s "$GROUP/tasks"
		kill "-$signal" "$(<pid)"
		exits_with 0
		is_as_found
	done
}

@test "resctrl is not mounted for the user, who is told how to" {
	start_mgen -k sleep -m 1
	open_cache_window
	see '^resctrl is not mounted: mount -t resctrl'
	diff mounts "/proc/$(<pid)/mounts"
	quit
}
