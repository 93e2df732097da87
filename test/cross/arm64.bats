#!/usr/bin/env bats
# The generic platform, built for arm64 and run by qemu-user: see check-cross in the Makefile.
# shellcheck disable=SC2016 # Code for jq is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"

# It has pages of PAGE bytes.
arm64() {
	timeout -s KILL "$PATIENCE" qemu-aarch64 -p "${PAGE:-65536}" "$PROGRAMS/arm64/numatop" "$@"
}

# But for groups, which would take the place of processes.
all_views() {
	numatop --help | sed -n 's/ groups//; s/^Views: //p' | tr ' ' ,
}

# agree ARGUMENT...: both builds print the same, which is left in the file "out". A command that
# advice suggests names the program by its path.
agree() {
	numatop "$@" >native
	arm64 "$@" >emulated
	sed "s|$NUMATOP|numatop|g" native >out
	sed "s|$PROGRAMS/arm64/numatop|numatop|g" emulated | diff out - | cut -c -2000 >difference
	[[ ! -s difference ]] || fail "With $*:" "$(head -n 12 difference)"
}

# agree_in_every_view FILE [ARGUMENT]...
agree_in_every_view() {
	agree --format json --view groups -i "$@"
	agree --format json --view "$(all_views)" -i "$@"
	holds 'any(.rows != [])'
}

@test "qemu gives the program pages that are not this machine's" {
	QEMU_SET_ENV=LD_SHOW_AUXV=1 arm64 --version >out
	contains out '^AT_PAGESZ: *65536$'
}

@test "every stored recording has the same figures in every view" {
	local file count=0

	mkdir symfs
	while read -r file; do
		xz -dcf "$file" >data
		# Only the native build could take names from this kernel's vDSO.
		"$ROOT/test/tools/mask-programs" symfs '[vdso]' <data
		agree_in_every_view data --symfs symfs || fail "That was $file"
		((++count))
	done < <(find "$ROOT/test" -name '*.data' -o -name '*.data.xz')
	((count >= 3))
}

@test "every format is the same, in steps too, whatever the size of a page" {
	local format

	xz -dc "$ROOT/test/fixtures/two-nodes.data.xz" >data
	PAGE=4096 agree -i data --view "$(all_views)"
	PAGE=16384 agree_in_every_view data --interval 1
	for format in csv folded prometheus html; do
		agree -i data --format "$format"
		[[ -s out ]]
	done
}

# state_page_size BYTES: of a recording from before they had checksums, in place of another key.
state_page_size() {
	xz -dc "$ROOT/test/fixtures/two-nodes.data.xz" |
		NEW=$(printf '%-20s' "\"page_size\":$1") perl -pe 's/"unprivileged":false/$ENV{NEW}/' >data
}

@test "the pages of a replay have the size that the recording states" {
	local bytes

	for bytes in 4096 16384 65536; do
		state_page_size "$bytes"
		PAGE=16384 agree -i data --format json --view pages,advice
		holds 'view("pages") | rows | map(.addr[-5:] | ascii_downcase | explode
			| reduce .[] as $digit (0; . * 16 + $digit - if $digit > 57 then 87 else 48 end))
			| all(. % $bytes == 0) and any(. % (2 * $bytes) != 0)' --argjson bytes "$bytes"
	done
	for bytes in 512 5000 1048576; do
		state_page_size "$bytes"
		fails_with 'has a page size that is not a power of two from 4 to 256 KiB' numatop -i data
	done
}

@test "a new recording of objects has the same figures, and the same predictions" {
	numatop --source timer -s high --objects --record data -- "$PROGRAMS/objects" 1 >/dev/null
	agree_in_every_view data
	holds 'view("objects") | rows | any(.allocated_line and .touched_line)'
	agree -i data --format json --what-if 2 --view objects,processes
}

@test "perf's files have the same figures, raw IBS registers included" {
	local form

	for form in -gz -gr; do
		"$PROGRAMS/tool-perfdata" "$form" 3200 >data
		agree_in_every_view data
		same "$(figure 'view("processes") | rows | sort_by(.pid) | map(.remote_pct + 0)' -c)" \
			'[0,25,50,75]'
	done
}

@test "with no source it shows placement, and its recording states the size of its pages" {
	start_mgen -k sleep -m 64
	arm64 --source none -p "$LOAD" -n 1 --interval 0.1 --format json --record data >out
	near "$(figure 'rows[0].resident_private / 1048576')" \
		"$(awk '/^RssAnon/ { print $2 / 1024 }' "/proc/$LOAD/status")" 0.5
	grep -aq '"page_size":65536' data
	agree -i data --format json --view placement,nodes,threads
}

@test "a run that needs a source says that this platform has none" {
	local arguments

	for arguments in '' '--source timer' '--objects -- true'; do
		# shellcheck disable=SC2086 # They are meant to split.
		run -2 arm64 -n 1 $arguments
		[[ $output == *'generic platform, which has no source'*'--source none'* ]]
	done
	run -2 arm64 --probe
	[[ $output == *aarch64*'generic platform, which has no source'* ]]
}
