# What the tests of attach share. Load it after common and measure.

ALLOCATORS=('' libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so)
export ALLOCATORS

# Starts attach in the background, and waits for it to record; sets ATTACH.
# usage: start_attach [ATTACH-OPTION...]
start_attach() {
	: >attach.err
	dmprof attach -o run --interval 0 "$@" "$PID" 2>attach.err 3>&- 9>&- &
	ATTACH=$!
	wait_until test -s attach.err
	assert_contains "$(<attach.err)" "recording process"
}

stop_attach() {
	kill -INT "$ATTACH"
	wait "$ATTACH"
}

# usage: has_lines COUNT FILE
has_lines() {
	[ "$(wc -l <"$2")" -ge "$1" ]
}

# Has a resting program carry out requests, each of which it answers with one line.
# usage: ask REQUEST...
ask() {
	local count=$(($(wc -l <ready) + $#))
	printf '%s\n' "$@" >&9
	wait_until has_lines $count ready
}

# Follows a line of only children to its end.
# usage: last_descendant PID
last_descendant() {
	local child
	if child=$(pgrep -P "$1"); then last_descendant "$child"; else echo "$1"; fi
}

# usage: is_detached [PID]
is_detached() {
	[[ $(cat "/proc/${1:-$PID}"/task/*/comm 2>/dev/null) != *dmprof* ]]
}

# Prints what attach must leave as it was: threads, descriptors, signals and tracers. glibc installs a
# handler of its own for signal 33 with the first thread.
outward_state() {
	local caught
	caught=$(awk '$1 == "SigCgt:" { print $2 }' "/proc/$PID/status")
	printf '%x\n' $((0x$caught & ~(1 << 32)))
	ls "/proc/$PID/task" "/proc/$PID/fd"
	grep -E '^(SigBlk|TracerPid)' "/proc/$PID/status"
}

# usage: has_outward_state STATE
has_outward_state() {
	[ "$(outward_state)" = "$1" ]
}

# attach fails with these words, and PID's memory map and outward state stay as they were.
# usage: assert_refused WORDS [COMMAND...]   (default: dmprof)
assert_refused() {
	local words=$1 before found=0
	shift
	before=$(outward_state && cat "/proc/$PID/maps")
	in_time "${@:-dmprof}" attach -o refused --for 0.01 "$PID" 2>refusal || found=$?
	assert_contains "$found $(<refusal)" "1 dmprof: cannot attach to process $PID: " &&
		assert_contains "$(<refusal)" "$words" &&
		assert_equal "$(outward_state && cat "/proc/$PID/maps")" "$before" && [ ! -e refused ]
}
