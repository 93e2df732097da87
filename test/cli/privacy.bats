#!/usr/bin/env bats
# shellcheck disable=SC2016 # Code for inner shells is in single quotes.
# Whose arguments a recording holds.

load helpers

# A process named $1, with the other arguments. It lasts until it is killed.
start_bystander() {
	cp "$(type -P bash)" "$1"
	mkfifo "$1.never"
	spawn "./$1" -c 'read -r <>"$0.never"' "$@"
	wait_until grep -qx "$1" "/proc/$PID/comm"
}

# Leaves all that the recording holds in the file "text", and its processes in "out".
read_recording() {
	"$ROOT/test/tools/unpack" <data | strings >text
	numatop -i data --view placement --format json >out
}

# A live run shows the arguments, so the same run could have recorded them.
record_placement() {
	numatop --view placement --format json --interval 0.2 --record data --output live "$@"
	read_recording
}

@test "a recording holds no arguments of a process that numatop did not start" {
	local options

	start_bystander bystander --password=swordfish
	for options in '--source timer' '--source none' "--source timer -p $PID"; do
		# shellcheck disable=SC2086 # The words are meant to split.
		record_placement -n 3 $options
		contains live swordfish
		lacks text 'swordfish|"cmdline"'
		holds "rows($PID)[0] | .comm == \"bystander\" and .cmdline == null"
	done
}

@test "nor does it hold the name that a guest has from its arguments" {
	start_bystander qemu-kvm -name guest=swordfish,debug-threads=on
	record_placement -n 3 --source timer -p "$PID"
	jq -se 'any(.[].rows[]; .container == "swordfish" or .service == "swordfish")' live
	lacks text swordfish
	holds "rows($PID) | length == 1"
}

@test "the command and its descendants keep theirs, and others in the same scope do not" {
	start_bystander bystander --password=swordfish
	record_placement --source timer -p "$PID" -- sh -c 'sh -c "sleep 1.5; :" child; :' parent
	contains live swordfish
	lacks text swordfish
	contains text '"cmdline": ?"sh -c .* parent"'
	contains text '"cmdline": ?"sleep 1.5"'
	# This one's parent has gone before it is first seen.
	record_placement --source timer -- sh -c '(sleep 1.25 &); sleep 1.5'
	contains text '"cmdline": ?"sleep 1.25"'
}

@test "--record-arguments keeps them all" {
	start_bystander bystander --password=swordfish
	record_placement -n 3 --source timer --record-arguments
	holds "rows($PID)[0].cmdline | test(\"swordfish\")"
}
