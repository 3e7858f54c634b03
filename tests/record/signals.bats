#!/usr/bin/env bats
# The command gets each signal once, and is the process that its caller started wherever it can be.

load ../common
load ../runtime/common

MODES=("" "-q" "--max-disk 500M" "-q --max-disk 500M")

# Runs a command as a service manager would, with variables that name its pid.
# shellcheck disable=SC2016 # The inner shell expands them.
AS_SERVICE=(sh -c 'LISTEN_PID=$$ WATCHDOG_PID=$$ exec "$@"' sh)

teardown() {
	[ -z "${recorder-}" ] || kill -KILL "$recorder" 2>/dev/null || true
}

# Records the counter in a session of its own.
# usage: start_counter OPTIONS [ARGUMENT]
start_counter() {
	rm -rf run pid
	# shellcheck disable=SC2086 # The options are several words.
	setsid dmprof record $1 --sample 1M --interval 0 -o run -- \
		python3 -S "$SOURCE/tests/record/count_signals.py" "${@:2}" >got 2>errors 3>&- &
	recorder=$!
	wait_until test -e pid
}

has_got() {
	[ "$(wc -l <got)" -ge "$1" ]
}

# usage: assert_got SIGNAL...
assert_got() {
	wait_until has_got $#
	kill -RTMAX "$recorder"
	wait "$recorder"
	recorder=
	assert_equal "$(xargs <got)" "$*"
}

@test "a signal to the group arrives once, with any options, and so does the next to our pid" {
	for mode in "${MODES[@]}"; do
		start_counter "$mode"
		kill -TERM -- "-$recorder"
		wait_until has_got 1
		kill -HUP "$recorder"
		assert_got SIGTERM SIGHUP
	done
}

@test "a signal to each of our processes in turn arrives once" {
	start_counter ""
	# shellcheck disable=SC2046 # One word for each child.
	kill -TERM "$recorder" $(pgrep -P "$recorder")
	assert_got SIGTERM
}

@test "a signal to our pid and then to the group arrives once" {
	start_counter ""
	kill -TERM -- "$recorder" "-$recorder"
	assert_got SIGTERM
}

@test "a signal to the processes of the session that have our name, or the command's words, arrives once" {
	start_counter ""
	# shellcheck disable=SC2046 # One word for each process.
	kill -TERM $(pgrep -s "$recorder" -f 'dmprof record') $(pgrep -s "$recorder" -x dmprof | grep -vx "$recorder")
	wait_until has_got 1
	# shellcheck disable=SC2046
	kill -HUP $(pgrep -s "$recorder" -f count_signals)
	assert_got SIGTERM SIGHUP
}

@test "real-time signals are counted, however they are sent" {
	start_counter ""
	kill -RTMIN -- "$recorder" "-$recorder" "$recorder" "-$recorder" "$recorder"
	assert_got SIGRTMIN{,,,,}
}

@test "a command that makes a group of its own still gets the signals of the group that we lead" {
	start_counter "" own-group
	kill -TERM -- "-$recorder"
	assert_got SIGTERM
}

@test "a service is its manager's main process with any options, and still gets its summary" {
	for mode in "${MODES[@]}"; do
		rm -rf run
		# shellcheck disable=SC2016,SC2086
		"${AS_SERVICE[@]}" dmprof record $mode -o run -- \
			bash -c 'echo $$ $LISTEN_PID $WATCHDOG_PID' >out 2>errors 3>&- &
		wait $!
		assert_equal "$(<out)" "$! $! $!"
		[[ $mode == -q* ]] || {
			wait_until grep -q "next: dmprof summary run" errors
			[ -e run/dmprof.lines ]
		}
	done
}

@test "as a container's first process we stay, and the manager's variables name the command" {
	needs_user_namespace
	# shellcheck disable=SC2016
	run -0 in_time unshare --map-root-user --pid --fork --mount-proc "${AS_SERVICE[@]}" \
		dmprof record -q --max-disk 500M -o run -- sh -c 'echo $PPID $(($$ - LISTEN_PID))'
	assert_equal "$output" "1 0"
}

@test "with -q --max-disk the command takes our place, and has no child and no SIGCHLD from us" {
	# shellcheck disable=SC2016
	env --block-signal=CHLD dmprof record -q --max-disk 500M -o run -- perl -MPOSIX -e '
		sigpending(my $pending = POSIX::SigSet->new);
		print "$$ ", waitpid(-1, WNOHANG), " ", $pending->ismember(SIGCHLD)' >out 3>&- &
	wait $!
	assert_equal "$(<out)" "$! -1 0"
}

@test "with -q --max-disk, readers see the command close its stdout, its stderr and another pipe" {
	in_time sh -c 'dmprof record -q --max-disk 500M -o run -- sh -c \
		"exec >&- 2>&- 7>&-; until [ -e seen ]; do sleep 0.05; done" 2>&1 7>&1 | { cat; touch seen; }'
}
