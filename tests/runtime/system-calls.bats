#!/usr/bin/env bats
# The runtime keeps to the system calls that the manual lists, which the usual filters allow.
# system-service.txt has what `systemd-analyze syscall-filter` gives for @system-service.

load ../common
load common
load measure

listed_calls() {
	# shellcheck disable=SC2016 # The backquotes are scdoc's.
	sed -n '/^# SYSTEM CALLS/,/^# [^S]/p' "$SOURCE/man/dmprof-record.1.scd" | sed -n '/^```/,/^```/p' |
		grep -o '[a-z][a-z0-9_]*' | sort -u
}

# Prints the calls that a command makes after its last exec.
# usage: traced_calls COMMAND...
traced_calls() {
	in_time strace -f -qq -o trace "$@" >/dev/null 2>&1 3>&- || true
	sed -nE 's/^[0-9]+ +([a-z0-9_]+)\(.*/\1/p' trace | sort -u
}

@test "the manual lists every call that the source can make, and @system-service allows them" {
	grep -rhoE --exclude=self.c 'SYS_[a-z0-9_]+' "$SOURCE/src/runtime" "$SOURCE/src/capture" |
		cut -c 5- | sort -u >in-source
	assert_between "$(wc -l <in-source)" 40 100
	# The manual says that mincore and open_tree are called only where there is no filter, and
	# ptrace and what goes with it by a child. The others are the program's own calls, which a
	# hook passes on.
	assert_equal "$(comm -23 in-source <(listed_calls) | xargs)" \
		"capset chroot getsockopt mincore open_tree pidfd_getfd pidfd_open pivot_root ptrace pwrite64 \
sched_getaffinity sched_setaffinity seccomp setns setuid waitid"
	assert_equal "$(listed_calls | grep -vxFf <(xargs -n 1 <"$SOURCE/tests/runtime/system-service.txt"))" ""
}

@test "the further calls of a process that attaches to itself are on the page of attach" {
	local name
	grep -ohE 'SYS_[a-z0-9_]+' "$SOURCE/src/runtime/attach/self.c" | cut -c 5- | sort -u |
		comm -23 - <(listed_calls) >further
	[ -s further ]
	while read -r name; do
		grep -qw "$name" "$SOURCE/man/dmprof-attach.1.scd"
	done <further
}

@test "strace sees no call under dmprof that is neither the program's own nor listed" {
	local command
	while read -ra command; do
		traced_calls env "$PROGRAMS/${command[0]}" "${command[@]:1}" >plain
		traced_calls env LD_PRELOAD="$RUNTIME" DMPROF_OUTPUT=run DMPROF_INTERVAL=0.01 \
			"$PROGRAMS/${command[0]}" "${command[@]:1}" >recorded
		assert_contains "$(<recorded)" renameat2
		assert_equal "${command[*]}: $(comm -13 plain recorded | comm -23 - <(listed_calls))" "${command[*]}: "
	done <<-'END'
		prefork block
		limits threads 100
		limits lock 1
		surroundings file-size
		identity threads
		ledger known
	END
}

@test "redis-server runs, dumps, warns and answers ctl under systemd's standard filter" {
	for mode in --interval=0.05 --paused; do
		rm -rf run redis.pid
		in_time "$PROGRAMS/filter" allow "$SOURCE/tests/runtime/system-service.txt" \
			dmprof record -q -o run $mode -- redis-server --port 0 --unixsocket redis.sock --save '' \
			--enable-debug-command yes --pidfile redis.pid >/dev/null 2>errors 3>&- &
		# shellcheck disable=SC2034 # stop_redis reads it.
		RESTING=$!
		wait_until redis ping
		PID=$(<redis.pid)
		dmprof ctl "$PID" start
		redis debug populate 100000
		dump=$(dmprof ctl "$PID" dump)
		assert_between "$(figure resident kind heap "$dump")" $((5 * MIB)) $((20 * MIB))
		assert_equal "$(meta Trouble "$dump")" ""
		dmprof ctl "$PID" purge

		prlimit --pid "$PID" --fsize=1000
		run -1 dmprof ctl "$PID" dump
		assert_equal "$(redis ping)" PONG
		wait_until grep -q 'recording stopped: cannot write to .*File too large' errors
		stop_redis
	done
}

@test "a warning reaches a pipe while the program is idle" {
	mkfifo errors
	in_time dmprof record -q -o run --interval 0.05 -- sleep 60 2>errors 3>&- &
	exec 8<errors
	wait_until compgen -G 'run/*.0001.heap'
	PID=$(meta Pid run/*.0001.heap)
	prlimit --pid "$PID" --fsize=1000
	read -r -t 30 line <&8
	kill "$PID"
	assert_contains "$line" "recording stopped: cannot write to"
}

@test "ctl gives up on a process that is stopped, or that cannot answer" {
	in_time "$PROGRAMS/filter" refuse sendto dmprof record -q -o run -- sleep 60 3>&- &
	wait_until compgen -G 'run/*.0001.heap'
	PID=$(meta Pid run/*.0001.heap)
	run -1 in_time dmprof ctl "$PID" dump
	assert_contains "$output" "no answer in 10 seconds"
	kill -STOP "$PID"
	wait_until grep -q '^State:.T' "/proc/$PID/status"
	run -1 in_time dmprof ctl "$PID" dump
	assert_contains "$output" "stopped"
	kill -KILL "$PID"
}
