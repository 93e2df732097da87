#!/usr/bin/env bats
# The Containerfile, built and run with Podman under the DaemonSet's privileges. No registry is asked:
# the base image is made from this machine's Debian sources.

# shellcheck source=test/cli/serving.bash
source "$BATS_TEST_DIRNAME/../cli/serving.bash"

# It keeps the base and the layers from one run to the next.
STORE=${XDG_CACHE_HOME:-$HOME/.cache}/numatop-image
export CONTAINERS_CONF=$STORE/containers.conf CONTAINERS_STORAGE_CONF=$STORE/storage.conf

setup_file() {
	local sources=/etc/apt/sources.list.d/debian.sources

	needs_root
	[[ -e $sources ]] || sources=/etc/apt/sources.list
	mkdir -p "$STORE"
	printf '%s\n' '[storage]' 'driver = "overlay"' "runroot = '$STORE/run'" "graphroot = '$STORE/storage'" \
		>"$CONTAINERS_STORAGE_CONF"
	printf '%s\n' '[containers]' 'default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]' \
		'[engine]' 'runtime = "runc"' 'cgroup_manager = "cgroupfs"' 'events_logger = "none"' "tmp_dir = '$STORE/tmp'" \
		'[network]' 'network_backend = "cni"' "network_config_dir = '$STORE/cni'" >"$CONTAINERS_CONF"
	if ! podman image exists localhost/base; then
		mmdebstrap --quiet --variant=apt bookworm "$BATS_FILE_TMPDIR/base.tar" "$sources"
		podman import "$BATS_FILE_TMPDIR/base.tar" localhost/base
	fi
	podman build --pull-never --network host --build-arg BASE=localhost/base -t "$(image)" "$ROOT"
	podman image prune -f --filter until=168h
} 3>&-

image() {
	sed -n 's/^ *image: //p' "$ROOT/contrib/numatop.kubernetes.yml"
}

teardown() {
	podman rm -f -t 0 --ignore numatop store >/dev/null
	find /sys/fs/cgroup -depth -type d -path '*/numatop-test*' -delete
}

# [without=OPTION] start_pod [PODMAN OPTION]...: as the DaemonSet does, but on a free port and with short intervals.
start_pod() {
	local words

	choose_port
	URL=http://127.0.0.1:$PORT
	mkdir -p node/var/{lib/numatop,log/pods,log/containers}
	mapfile -t words < <("$BATS_TEST_DIRNAME/pod-options" "$PWD/node" |
		sed "/^${without:-none}/d; s|^IMAGE|$(image)|; s/:9846/:$PORT/; s/interval=15/interval=0.5/")
	podman run -d --name numatop --network host "$@" "${words[@]}" 3>&-
}

# start_store [PODMAN OPTION]...: a load of another user's, in another container. Sets ID.
start_store() {
	ID=$(podman run -d --name store --network none --user 1000 "$@" -v "$MGEN:/mgen:ro" --entrypoint /mgen \
		"$(image)" -k gather -m 64 -s 600 3>&-)
}

@test "the image is this release, small, and has no shell" {
	same "$(image)" "localhost/numatop:$(podman run --rm --network none "$(image)" --version | cut -d ' ' -f 2)"
	(($(podman image inspect -f '{{.Size}}' "$(image)") < 30000000))
	run ! podman run --rm --network none --entrypoint sh "$(image)" -c true
}

@test "it names the service of a container of Podman's" {
	start_store
	start_pod -v "$STORE/storage/overlay-containers:/var/lib/containers/storage/overlay-containers:ro"
	wait_until serves '^numatop_group_memory_samples\{.*service="store".*container="store".*\} [1-9]'
	lacks page '^numatop_blind.* 1$'
}

@test "it names a pod by the kubelet's files, and its history outlives it and opens in it" {
	local uid=0b5c1e0a-7d3f-4c55-9a41-2f6e8d9c0a11

	start_store --cgroup-parent "/numatop-test/pod$uid"
	mkdir -p "node/var/log/pods/shop_cart-0_$uid/redis" node/var/log/containers
	ln -s "/var/log/pods/shop_cart-0_$uid/redis/0.log" "node/var/log/containers/cart-0_shop_redis-$ID.log"
	start_pod
	wait_until serves '^numatop_group_memory_samples\{.*service="cart-0/redis",namespace="shop",pod="cart-0",container="redis"\} [1-9]'
	podman stop numatop
	same "$(podman logs numatop 2>&1)" ''
	podman rm -f -t 0 store numatop

	start_pod
	wait_until serves '^numatop_interval_seconds'
	podman exec numatop numatop -i /var/lib/numatop/history.db --summary --group service --format json >out
	holds 'any(.[].rows[]; .group == "cart-0/redis" and .samples > 0)'
}

@test "without the node's processes, or without perf events, it says that it is blind" {
	without=--pid start_pod
	wait_until serves '^numatop_interval_seconds'
	contains page '^numatop_blind\{.*reason="hidden"\} 1$'
	teardown
	podman run -d --name numatop --network host --pid host "$(image)" --listen "$PORT" --interval 0.5 3>&-
	wait_until serves '^numatop_blind\{.*reason="no-source"\} 1$'
}
