#!/usr/bin/env bats
# The patch in kernel-patches/, against the trees that build-kernel leaves. They are only read.

load host

SOURCE=arch/x86/events/amd/core.c
OBJECT=${SOURCE%.c}.o

setup() {
	lab=${XDG_CACHE_HOME:-$HOME/.cache}/numatop-lab
	patches=("$BATS_TEST_DIRNAME"/../../kernel-patches/0001-*.patch)
	[[ ${#patches[@]} == 1 && -f ${patches[0]} ]]
	cd "$BATS_TEST_TMPDIR" || return
}

# use_tree VERSION
use_tree() {
	tree=$lab/linux-source-$1
	[[ -f $tree/$OBJECT ]] || {
		echo "$tree is not built. Run: test/guest/build-kernel $1"
		return 1
	}
}

# Lays out enough of the tree here for the kernel's own command to work, and to write only here.
copy_source() {
	mkdir -p "${SOURCE%/*}"
	cp "$tree/$SOURCE" "$SOURCE"
	local path
	for path in include arch/x86/include arch/x86/events/perf_event{,_flags}.h; do
		ln -s "$tree/$path" "$path"
	done
}

# Runs the command that kbuild recorded, less the objtool step after it. Any message is a failure.
compile() {
	local command messages status=0

	command=$(sed -n '1 { s/^[^ ]* := //; s/;.*//; p; }' "$tree/${SOURCE%/*}/.core.o.cmd")
	messages=$(sh -c "$command" 2>&1) || status=$?
	echo "$messages"
	[[ $status == 0 && -z $messages ]]
}

# table OBJECT: the family 17h+ table in hex, a line of "access miss" for each cache and operation.
table() {
	local start size

	read -r start size < <(nm -S "$1" | awk '$4 == "amd_hw_cache_event_ids_f17h" { print $1, $2 }')
	objcopy -O binary -j .init.rodata "$1" rodata
	od -An -v -tx8 -w16 -j "0x$start" -N "0x$size" rodata
}

# maps_node_loads VERSION
maps_node_loads() {
	# Each cache has three operations. NODE is the seventh cache, and READ its first operation.
	local line=$((6 * 3 + 1))

	use_tree "$1"
	copy_source
	patch -p1 --fuzz=0 --forward --batch <"${patches[0]}"
	compile

	table "$tree/$OBJECT" >before
	table "$OBJECT" >after
	[[ $(sed -n "${line}p" before) == ' 0000000000000000 0000000000000000' ]]
	sed "${line}s/.*/ 0000000000004843 0000000000004043/" before | diff - after
}

# passes_checkpatch VERSION
passes_checkpatch() {
	use_tree "$1"
	"$tree/scripts/checkpatch.pl" --root="$tree" --strict --no-signoff "${patches[0]}"
}

@test "on 6.1 the patch applies, compiles cleanly and changes just the two codes" {
	needs_all_tests
	maps_node_loads 6.1
}

@test "on 6.12 the patch applies, compiles cleanly and changes just the two codes" {
	maps_node_loads 6.12
}

@test "the patch passes the strict checkpatch of 6.1" {
	needs_all_tests
	passes_checkpatch 6.1
}

@test "the patch passes the strict checkpatch of 6.12" {
	passes_checkpatch 6.12
}
