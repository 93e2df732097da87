#!/usr/bin/env bats
# Installing, and being told what to install.
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# The make that runs the tests must not pass on its flags.
make_here() {
	env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL make -s -C "$ROOT" "$@"
}

# Makes bin/: a compiler that lacks two headers, and package managers that only take notes.
make_stubs() {
	local tool

	mkdir bin
	printf '#!/bin/sh\nread -r line\ncase $line in *Zydis* | *numaif*) exit 1 ;; esac\n' >bin/cc
	printf '#!/bin/sh\necho 0\n' >bin/id
	printf '#!/bin/sh\n' >bin/pkg-config
	for tool; do
		printf '#!/bin/sh\necho "%s $*" >>"%s/calls"\n' "$tool" "$PWD" >"bin/$tool"
	done
	chmod +x bin/*
	ln -s "$(command -v env)" bin/env
}

@test "make install honours PREFIX and DESTDIR" {
	make_here install BUILD="$PROGRAMS" -o "$NUMATOP" PREFIX=/opt/tools DESTDIR="$PWD/stage"
	cmp stage/opt/tools/bin/numatop "$NUMATOP"
	cmp stage/opt/tools/share/man/man8/numatop.8 "$ROOT/numatop.8"
	cmp stage/opt/tools/share/man/man7/numatop.7 "$ROOT/numatop.7"
	same "$(stat -c %a stage/opt/tools/{bin/numatop,share/man/man?/numatop.?} | xargs)" '755 644 644'
	same "$(ls stage)/$(ls stage/opt)" opt/tools
}

@test "plain make names the missing packages for apt and dnf, and installs nothing" {
	make_stubs apt-get dnf
	PATH=$PWD/bin:$PATH run -2 make_here BUILD="$PWD/build" CC=cc
	echo "$output" >said
	contains said '^ *apt-get install libnuma-dev libzydis-dev$'
	contains said '^ *dnf install numactl-devel zydis-devel$'
	[[ ! -e calls && ! -e build ]]
}

@test "only what is missing is installed, with apt" {
	make_stubs apt-get
	PATH=$PWD/bin CC=cc "$ROOT/scripts/deps" install build
	contains calls '^apt-get .* update$'
	contains calls '^apt-get .* install --no-install-recommends libnuma-dev libzydis-dev$'
}

@test "only what is missing is installed, with dnf" {
	make_stubs dnf
	PATH=$PWD/bin CC=cc "$ROOT/scripts/deps" install build
	same "$(<calls)" 'dnf -y install numactl-devel zydis-devel'
}

@test "with nothing missing, no package manager runs" {
	make_stubs apt-get dnf
	printf '#!/bin/sh\n' >bin/cc
	PATH=$PWD/bin CC=cc "$ROOT/scripts/deps" install build
	[[ ! -e calls ]]
}

@test "servers that the tests need are not started by their installation" {
	local servers='prometheus.service prometheus-node-exporter.service'

	make_stubs apt-get systemctl
	PATH=$PWD/bin CC=cc "$ROOT/scripts/deps" install test
	same "$(tail -n 4 calls | sed 's/^apt-get .* install .*/install/')" "$(printf '%s\n' \
		"systemctl mask --runtime $servers" install \
		"systemctl unmask --runtime $servers" "systemctl disable --now $servers")"
}

@test "CI fails on a skip that it does not expect" {
	local reason

	for reason in 'needs a virtual machine:0' 'needs perf:1' 'needs a virtual:1' ':1'; do
		printf '%s "skips" {\n\tskip "%s"\n}\n' @test "${reason%:*}" >skipping.bats
		bats --tap skipping.bats >said
		run "-${reason#*:}" "$ROOT/.ci/check-skips" <said
	done
}
