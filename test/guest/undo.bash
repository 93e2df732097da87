# Scenes of --migrate and then --undo, on three nodes. The loads run on node 0.

# note_memory NAME: appends the kernel's count of the load's own pages on each node to NAME.memory.
note_memory() {
	perl -ne 'next if /file=/; $pages[$1] += $2 while /\bN(\d)=(\d+)/g;
		END { printf "[%d, %d, %d]\n", @pages[0 .. 2] }' "/proc/$(pid_of "$1")/numa_maps" >>"$1.memory"
}

# move_by_hand FIRST COUNT NODE: so many MiB of the load's buffer, as another program would.
move_by_hand() {
	holds load.truth 'buffer (0x[0-9a-f]+)'
	perl -e '
		my ($move_pages, $pid, $buffer, $first, $count, $node) = (279, map { $_ + 0 } @ARGV);
		my @pages = map { $buffer + 4096 * $_ } 256 * $first .. 256 * ($first + $count) - 1;
		my ($addresses, $nodes) = (pack("Q*", @pages), pack("i", $node) x @pages);
		my $statuses = $nodes;
		syscall($move_pages, $pid, scalar @pages, $addresses, $nodes, $statuses, 0) >= 0 or die $!;' \
		"$(pid_of load)" $((BASH_REMATCH[1])) "$@"
}

# [via=PREFIX] start_migration [NUMATOP OPTION]...: sets `mover`.
start_migration() {
	: >news
	# shellcheck disable=SC2086 # The prefix is a command line.
	${via-} numatop --migrate -s high --interval 0.3 -p "$(pid_of load)" "$@" >/dev/null 2>news &
	mover=$!
}

kill_mover() {
	kill -KILL "$mover" 2>/dev/null || true
	wait "$mover" || true
}

# migrate_at_least MIB
migrate_at_least() {
	start_migration
	await moved_at_least "$1"
	kill_mover
}

# Its 50 MiB are split 38 to 62 between its own node and the others.
start_split() {
	start_placed load -f 1 -c 0 -m 50
	move_by_hand 10 19 0
	move_by_hand 40 6 2
	note_memory load
	placement load
}

scene_undo() {
	start_split
	start_migration
	await moved_at_least 30
	attempt second numatop --migrate -n 3 -p "$(pid_of load)"
	attempt early numatop --undo
	echo "$mover" >holder
	kill_mover
	join_cgroup undone "$(pid_of load)"
	attempt dry numatop --undo --dry-run --cgroup /undone
	join_cgroup / "$(pid_of load)"
	attempt other numatop --undo --cgroup /undone
	rmdir /sys/fs/cgroup/undone
	note_memory load
	attempt undo numatop --undo -p tool-placed
	note_memory load
	placement load
	attempt again numatop --undo
	stop_load load
}

# has_home PAGES: at least so many of the load's are on node 0.
has_home() {
	holds "/proc/$(pid_of load)/numa_maps" "anon=12800 [^"$'\n'"]*N0=([0-9]+)" && ((BASH_REMATCH[1] >= $1))
}

has_left_home() {
	! has_home "$1"
}

# undo_killed MIB...: --migrate is killed after each amount, and at the last --undo is killed too.
scene_undo_killed() {
	local mib

	start_split
	for mib; do
		start_migration --migrate-rate 24
		await has_home $(((19 + mib) * 256))
		kill_mover
		note_memory load
		if [[ $mib == "${*: -1}" ]]; then
			numatop --undo --migrate-rate 8 &
			mover=$!
			await has_left_home $(((19 + mib) * 256))
			kill_mover
		fi
		numatop --undo
		note_memory load
	done
	stop_load load
}

# Someone else moves a part, and the node from which the rest came fills up.
scene_undo_hindered() {
	echo 1 >/proc/sys/vm/drop_caches
	start_placed load -f 1 -c 0 -m 50
	migrate_at_least 50
	move_by_hand 0 10 2
	fill_node 1 28
	attempt full numatop --undo
	note_memory load
	stop_load hog
	attempt undo numatop --undo
	note_memory load
	stop_load load
}

# The later process has the same program, pid and addresses, and its pages where the first had them.
scene_undo_reused() {
	local pid

	tune randomize_va_space 0
	start_placed load -f 1 -c 0 -m 32
	migrate_at_least 32
	pid=$(pid_of load)
	stop_load load
	via="run_as_pid $pid" start_placed heir -f 0 -c 0 -m 32
	attempt undo numatop --undo
	placement heir
	stop_load heir
}

scene_undo_user() {
	local via='setpriv --reuid nobody --regid nogroup --clear-groups'

	# shellcheck disable=SC2086 # The prefix is a command line.
	attempt refused $via numatop --undo
	start_placed load -f 1 -c 0 -m 32
	migrate_at_least 32
	placement load
	# shellcheck disable=SC2086
	attempt undo $via numatop --undo
	placement load
	stop_load load
}

# One huge page in the middle cannot move.
scene_undo_anchored() {
	start_placed load -f 1 -c 0 -m 64 -H -l anchored
	start_migration
	await holds news 'failed'
	await moved_at_least 62
	kill_mover
	note_memory load
	attempt undo numatop --undo
	note_memory load
	stop_load load
}

scene_undo_key() {
	start_split
	open_screen numatop -s high --interval 0.5 -p "$(pid_of load)"
	capture waiting ' tool-placed '
	visit waiting x 'Move the hot pages'
	visit waiting y 'moved 3[01]\.'
	attempt early numatop --undo
	note_memory load
	press x y
	await numatop --undo
	note_memory load
	stop_load load
}
