#!/usr/bin/env bats
# A group's memory against the kernel's Pss, for trees of forks.
# shellcheck disable=SC2016 # Code for jq and awk is in single quotes.
# shellcheck disable=SC2030,SC2031,SC2119 # Each test sets AS for itself.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# start_tree ARGUMENT...: sets TREE, the pids of the processes that stay, in ascending order.
start_tree() {
	rm -f pids tool-forks
	install -m 755 "$PROGRAMS/tool-forks" .
	spawn "${AS[@]}" ./tool-forks "$@" >pids
	wait_until grep -qx ready pids
	mapfile -t TREE < <(grep -vx ready pids | sort -n)
}

end_tree() {
	local pid

	kill "$PID"
	for pid in "${TREE[@]}"; do
		wait_until has_ended "$pid"
	done
}

# pss KEY PID...: their sum, in bytes.
pss() {
	local pid

	for pid in "${@:2}"; do
		cat "/proc/$pid/smaps_rollup"
	done | awk -v key="$1:" '$1 == key { sum += $2 } END { printf "%.0f", 1024 * sum }'
}

# list PID... [-- ARGUMENT...]
list() {
	local pids=()

	while (($#)) && [[ $1 != -- ]]; do
		pids+=("$1")
		shift
	done
	numatop --source none -n 1 --interval 0.01 --format json --group comm \
		-p "$(IFS=, && echo "${pids[*]}")" "${@:2}" >out
}

# is_pss VALUE KEY PID...: within 5%.
is_pss() {
	local truth

	truth=$(pss "${@:2}")
	near "$1" "$truth" $((truth / 20))
}

# has_pss PID...: as a group, they have their Pss.
has_pss() {
	list "$@"
	holds "rows | map(.processes) == [$#]"
	is_pss "$(figure 'rows[0].resident')" Pss "$@"
	is_pss "$(figure 'rows[0].resident_private')" Pss_Anon "$@"
}

# has_pss_in_parts: the whole tree, the tree without its root, and its youngest half.
has_pss_in_parts() {
	has_pss "${TREE[@]}"
	has_pss "${TREE[@]:1}"
	has_pss "${TREE[@]:${#TREE[@]}/2}"
}

needs_frames() {
	needs_root
	unshare -m true || skip "needs a mount namespace"
}

# bats test_tags=slow
@test "a group has its members' Pss, for any tree of forks and any part of it" {
	local seed

	for seed in 1 2 3 4 5 6; do
		start_tree $seed 8
		has_pss_in_parts
		end_tree
	done
}

@test "so it has where the processes are large enough to be estimated" {
	needs_frames
	start_tree 9 160
	list "${TREE[@]}" -- --group none
	holds 'rows | any(.estimated) and any(.estimated | not)'
	has_pss_in_parts
}

@test "workers' own heaps are not taken for one, in any grouping, in metrics or in a recording" {
	local grouping

	start_tree 0 16 workers
	for grouping in cgroup container pod user service; do
		list "${TREE[@]}" -- --group $grouping --record data
		is_pss "$(figure 'rows | total(.resident)')" Pss "${TREE[@]}"
	done
	numatop -i data --view placement --group comm --format json >out
	is_pss "$(figure 'rows[0].resident')" Pss "${TREE[@]}"
	list "${TREE[@]}" -- --format prometheus
	is_pss "$(awk '/^numatop_.*placement_resident_bytes/ { sum += $2 } END { printf "%.0f", sum }' out)" Pss "${TREE[@]}"
}

@test "an ordinary user gets the Pss of small processes, and is told when that of large ones is a guess" {
	local shape

	become_user
	start_tree 1 8
	has_pss_in_parts
	end_tree
	for shape in preload workers; do
		start_tree 0 260 $shape
		has_pss "${TREE[@]}"
		holds '.[0].notes | any(test("Pss of some forked processes is unknown"))'
		end_tree
	done
}
