#!/usr/bin/env bats
# A program does not notice attach, even one that is killed. `make stress` raises the two counts.

load ../common
load ../runtime/common
load ../runtime/measure
load attach

CYCLES=${ATTACH_CYCLES:-2}
KILLS=${ATTACH_KILLS:-5}
EVERYTHING=(allocate fork load vectors signals epoll read sleep)

# usage: assert_survives_cycles COUNT BYSTANDER-ARGUMENT...
assert_survives_cycles() {
	local cycle sampling=(1 64K)
	echo "${ALLOCATOR:-glibc}: ${*:2}"
	start_resting env LD_PRELOAD="${ALLOCATOR:-}" "$PROGRAMS/bystander" "${@:2}"
	for ((cycle = 0; cycle < $1; cycle++)); do
		rm -rf run
		in_time dmprof attach -q -o run --for 0.02 --sample "${sampling[cycle % 2]}" "$PID"
		assert_equal "$(meta Reason run/bystander."$PID".*.heap | sed -n '1p;$p' | xargs)" "attach detach"
	done
	is_detached
	stop_resting
}

@test "threads that do everything, under each allocator, with full RELRO and no PLT" {
	assert_contains "$(readelf -d "$PROGRAMS/bystander")" BIND_NOW
	assert_lacks "$(readelf -r "$PROGRAMS/bystander")" JUMP_SLO
	# shellcheck disable=SC2153 # The helpers set ALLOCATORS.
	for ALLOCATOR in "${ALLOCATORS[@]}"; do
		assert_survives_cycles "$CYCLES" 4 "${EVERYTHING[@]}"
	done
}

# Among several threads, attach prefers one that waits. Here it has no choice.
@test "a lone thread is stopped in each of those activities" {
	for activity in ${LONE_ACTIVITIES:-${EVERYTHING[*]}}; do
		assert_survives_cycles $((CYCLES / 10 + 1)) 1 "$activity"
	done
}

is_running_free() {
	is_detached && ! grep -qE '^(State:.[tT]|TracerPid:.[1-9])' "/proc/$PID"/task/*/status
}

# The moments are spread over the time that a whole attach takes here. epoll_wait is left out, for
# the window that the manual states. timeout exits with 124 if attach ends just as it is killed.
@test "attach is killed at random moments, and the process detaches by itself" {
	local start microseconds kill
	start_resting "$PROGRAMS/bystander" 3 allocate fork load vectors signals read sleep
	start=${EPOCHREALTIME/[.,]/}
	dmprof attach -q -o run --for 0.01 "$PID"
	microseconds=$((${EPOCHREALTIME/[.,]/} - start))
	for ((kill = 0; kill < KILLS; kill++)); do
		# The last round's recording may still be writing its end, so each has its own folder.
		timeout --foreground --signal=KILL "$((1 + microseconds * RANDOM / 32768))e-6" \
			dmprof attach -q -o "run$kill" --for 0.01 "$PID" || [[ $? == 137 || $? == 124 ]]
		wait_until is_running_free
	done
	in_time dmprof attach -q -o last --for 0.01 "$PID"
	stop_resting
}

@test "a process whose exec kills the threads that attach is stopping goes on, and so does attach" {
	"$BUILD/tests/attach/programs/touchy" exec >printed 3>&- &
	local pid=$! status
	for _ in 1 2; do
		status=0
		in_time dmprof attach -q -o run --for 0.01 $pid || status=$?
		[ $status -le 1 ] || break
	done
	touch stop
	wait $pid
	assert_between $status 0 1
	assert_equal "$(<printed)" "exec: done"
}

@test "so does one that calls exec while snapshot --heap stops its threads" {
	start_resting "$BUILD/tests/attach/programs/touchy" exec-when-traced
	run in_time dmprof snapshot --heap --max-pause 20 -o run "$PID"
	assert_between "$status" 0 1
	stop_resting
}

@test "a debugger can still attach afterwards, and opens none of its own descriptors" {
	start_resting "$PROGRAMS/bystander" 1 sleep
	in_time dmprof attach -q -o run --for 0.01 "$PID"
	in_time gdb -q -nx -batch -p "$PID" -ex 'info sharedlibrary' >libraries
	assert_contains "$(cat libraries)" /memfd:dmprof
	assert_lacks "$(cat libraries)" /proc/thread-self
	stop_resting
}
