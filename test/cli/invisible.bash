# Runs a command alone and under --objects, and compares what it does.

# observe NAME COMMAND...: its stdout, stderr and status go to files that begin with the name.
observe() {
	local code=0

	timeout -s KILL "$PATIENCE" "${AS[@]}" "${@:2}" </dev/null >"$1.out" 2>"$1.err" 3>&- 4>&- || code=$?
	echo "status $code" >>"$1.out"
}

# is_unchanged COMMAND...: the same stdout, stderr and status, and the command says "done" in both.
# What numatop says goes to the file "warning", and its objects to "out".
is_unchanged() {
	rm -f out
	observe alone "$@"
	observe watched "$NUMATOP" --source timer -s high --view objects --format json --interval 600 \
		--output out -- "$@"
	contains alone.out '^done' || fail "It fails alone: $*" "$(<alone.err)"
	sed -n '/^numatop: /p' watched.err >warning
	diff alone.out watched.out || fail "Its output differs: $*" "$(<watched.err)"
	sed '/^numatop: /d' watched.err | diff alone.err - || fail "Its stderr differs: $*"
}

# is_followed COMMAND...: unchanged, with the library in every program.
is_followed() {
	is_unchanged "$@"
	same "$(<warning)" ''
}

# is_left_out REGEX COMMAND...: unchanged, and one line says which program lacks the library and why.
is_left_out() {
	is_unchanged "${@:2}"
	contains warning "^numatop: Warning: --objects has only the first touches of $1"
	same "$(wc -l <warning)" 1
}
