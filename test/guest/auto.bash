# shellcheck shell=bash
# The scenes of auto.bats. They use the loads of apply.bash.

# The unit is the one that is shipped. Only the places of the program and of its log are provided.
scene_auto_unit() {
	local units=/run/systemd/system

	nsenter -m -t 1 sh -ec 'mount -t tmpfs bin /usr/local/bin; cp /tmp/bin/numatop /usr/local/bin'
	cp "$CHECKOUT/contrib/numatop-auto.service" $units/
	mkdir $units/numatop-auto.service.d
	printf '[Service]\nStandardOutput=append:/run/auto.log\n' >$units/numatop-auto.service.d/log.conf
	systemctl start numatop-auto
	start_misplaced
	await holds /proc/1/root/run/auto.log KEPT
	systemctl stop numatop-auto
	systemctl show numatop-auto -p Result -p ExecMainStatus >stopped
	cp /proc/1/root/run/auto.log auto.out
	note_state mended
	attempt undo numatop --undo
	note_state undone
	stop_load load
}

# A process of that name stands for numad, which would move the load itself.
scene_auto_aside() {
	local rival auto

	cp "$(command -v sleep)" /tmp/numad
	/tmp/numad 1000 &
	rival=$!
	start_misplaced
	numatop --auto >auto.out &
	auto=$!
	await holds auto.out 'LEFT.*numad'
	note_state beside
	kill $rival
	await holds auto.out KEPT
	kill $auto
	wait $auto
	note_state alone
	stop_load load
}

scene_apply_key() {
	start_misplaced
	open_screen numatop -p "$(pid_of load)" --view advice
	capture offer 'misplaced' '! Apply'
	visit question '!' 'Apply the advice to'
	visit declined Escape '! Apply'
	note_state unasked
	visit result '! y' 'RESULT' 'KEEP numactl'
	close_screen
	note_state mended
	stop_load load
}
