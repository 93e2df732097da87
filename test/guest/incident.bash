# shellcheck shell=bash
# The scene of incident.bats: a service goes remote for a minute, under the unit as it is shipped.

TEXTFILE=/proc/1/root/var/lib/prometheus/node-exporter/numatop.prom

# interval_ended_after SECONDS: since 1970. Sets `ended` likewise. It looks seldom, or this shell
# would be a busy service too.
interval_ended_after() {
	pause 4
	holds $TEXTFILE $'\nnumatop_interval_end_timestamp_seconds[^ ]* ([0-9]+)' &&
		ended=${BASH_REMATCH[1]} && ((ended > $1))
}

# note_time NAME
note_time() {
	echo "$1 $EPOCHSECONDS" >>times.truth
}

# stay_calm NAME: notes a time within each of two intervals that began after now.
stay_calm() {
	await interval_ended_after $((EPOCHSECONDS + 1))
	echo "$1_from $((ended + 2))" >>times.truth
	await interval_ended_after "$ended"
	await interval_ended_after "$ended"
	echo "$1_to $((ended - 1))" >>times.truth
}

# move_till CPU: each node has one, and its pages stay on node 0.
move_till() {
	taskset -apc "$1" "$(pid_of till)" >/dev/null
	placement till
}

scene_incident() {
	local ended

	nsenter -m -t 1 sh -ec 'mount -t tmpfs bin /usr/local/bin; cp /tmp/bin/numatop /usr/local/bin
		mount -t tmpfs lib /var/lib; mkdir -p /var/lib/prometheus/node-exporter'
	cp "$CHECKOUT/contrib/numatop.service" /run/systemd/system/
	start_unit till /tmp/bin/tool-placed -f 0 -c 0 -m 64
	await holds till.truth ready
	move_till 0
	systemctl start numatop
	stay_calm before

	note_time leaves
	move_till 1
	note_time away
	pause 60
	note_time returns
	move_till 0
	note_time back

	stay_calm after
	systemctl stop numatop till
	cp /proc/1/root/var/lib/numatop/history.db .
}
