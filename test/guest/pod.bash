# shellcheck shell=bash
# shellcheck disable=SC2154 # Other files of scenes set some of these variables.
# The scenes of pod.bats: Podman runs numatop as the DaemonSet asks, in a kubelet's layout of cgroups.

POD_UID=0b5c1e0a-7d3f-4c55-9a41-2f6e8d9c0a11
CONTAINER_ID=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef

# start_cart NODE: a pod that runs on node 0 and has its memory on NODE. Only its user can read its program.
start_cart() {
	local folder=/sys/fs/cgroup name

	for name in kubepods "pod$POD_UID" $CONTAINER_ID; do
		echo +cpuset +memory >"$folder/cgroup.subtree_control"
		folder+=/$name
		mkdir -p "$folder"
	done
	echo 0 >"$folder/cpuset.cpus"
	echo "$1" >"$folder/cpuset.mems"
	mkdir -p /tmp/node/var/{lib/numatop,log/containers,"log/pods/shop_cart-0_$POD_UID"}
	ln -sf /nowhere "/tmp/node/var/log/containers/cart-0_shop_redis-$CONTAINER_ID.log"
	install -o nobody -m 700 /tmp/bin/tool-placed /tmp/cart
	(
		echo $BASHPID >"$folder/cgroup.procs"
		exec setpriv --reuid nobody --regid nogroup --clear-groups /tmp/cart -m 32 -c -1
	) >load.truth &
	await holds load.truth ready
}

# scrape FILE REGEX: seldom, or curl would be a busy service itself.
scrape() {
	pause 2
	curl -fso "$1" http://127.0.0.1:9846/metrics && holds "$1" "$2"
}

# watch_as NAME SED-SCRIPT REGEX: edits the pod's options, and leaves the first page that matches in
# NAME. NAME.json has what a second numatop in that pod says.
watch_as() {
	local words

	mapfile -t words < <(sed "$2; s|^IMAGE|--rootfs\n/tmp/root\nnumatop|; s/interval=15/interval=3/" "$DATASETS/pod/options")
	podman run -d --name numatop --network host --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 \
		--cgroup-parent /kubepods/burstable/numatop "${words[@]}"
	await scrape "$1" "$3"
	[[ -z ${views-} ]] ||
		podman exec numatop numatop -n 1 --interval 3 -p "$(pid_of load)" --view "$views" --format json >"$1.json"
	podman rm -f -t 0 numatop
}

prepare_pod() {
	configure_podman
	[[ -d /tmp/root ]] || cp -a "$DATASETS/pod/root" /tmp/root
	start_cart "$1"
}

scene_remote_pod() {
	prepare_pod 1
	views=advice,functions watch_as whole '' 'numatop_finding[{][^}]*cart-0'
	views=functions watch_as unsearching /DAC_READ_SEARCH/d numatop_interval_seconds
	views=advice watch_as unmounted '\|/sys/fs/cgroup|d' 'numatop_finding[{][^}]*cart-0'
	umount -l /var/lib
}

scene_local_pod() {
	local hidden='verdict_unknown[^}]*"hidden"} 1'

	prepare_pod 0
	watch_as whole '' '"healthy"} 1'
	watch_as PERFMON /PERFMON/d "$hidden"
	watch_as SYS_PTRACE /SYS_PTRACE/d "$hidden"
	watch_as hostPID /pid=host/d "$hidden"
	watch_as seccomp /seccomp/d numatop_interval_seconds
	# Podman's filter then lets perf events through, but still no move_pages().
	# shellcheck disable=SC2016 # It is sed's last line.
	watch_as unplaced 's/.*seccomp.*/--cap-add=SYS_ADMIN/; $s/$/\n--source=timer/' '"unplaced"} 1'
	umount -l /var/lib
}
