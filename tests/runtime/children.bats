#!/usr/bin/env bats
# Processes that fork, exec and exit in every way. make stress repeats this file.

load ../common
load common

# The last dumps of the processes that another recorded process made.
children_dumps() {
	local dump
	for dump in $(last_dumps); do
		if compgen -G "run/*.$(meta ParentPid "$dump").maps" >/dev/null; then
			echo "$dump"
		fi
	done
}

@test "fork while eight threads allocate" {
	assert_unharmed -- "$PROGRAMS/children" among-threads
	mapfile -t dumps < <(children_dumps)
	assert_equal ${#dumps[@]} 12
	assert_live in_child 1 2000 "${dumps[0]}"
	assert_live in_parent 1 1000 "${dumps[11]}"
}

@test "the same under other allocators, which the child needs to start our thread" {
	for allocator in libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so; do
		LD_PRELOAD=$allocator run -0 in_time dmprof record -q -o run -- \
			"$PROGRAMS/children" among-threads
		assert_equal "$output" "among-threads: done"
	done
	assert_equal "$(last_dumps | wc -l)" 39
}

@test "allocation in atfork handlers, before ours and after" {
	assert_unharmed -- "$PROGRAMS/children" handlers
	assert_equal "$(last_dumps | wc -l)" 2
	for dump in $(last_dumps); do
		assert_live in_handler 4 40 "$dump"
	done
}

@test "a child of _Fork, which runs no handlers, starts threads" {
	assert_unharmed -- "$PROGRAMS/children" without-handlers
	assert_live in_child 4 8000 "$(children_dumps)"
}

@test "the child of a thread ends when that thread returns" {
	assert_unharmed -- "$PROGRAMS/children" from-thread
	assert_live in_child 1 2000 "$(children_dumps)"
}

has_dumps() {
	[ "$(meta Reason run/*.heap | grep -c "$2")" -ge "$1" ]
}

@test "a double-forked daemon still dumps, on time and at its exit" {
	run -0 in_time dmprof record -q -o run -- "$PROGRAMS/children" daemon "$PWD/stop" 3>&-
	assert_equal "$output" "daemon: done"
	wait_until has_dumps 2 time
	touch stop
	wait_until has_dumps 2 exit
	wait_until eval "! pgrep -f 'daemon $PWD/stop'"
	check_dumps
	# shellcheck disable=SC2012 # The names are plain.
	assert_live in_child 1 2000 "$(ls -t run/*.heap | head -n 1)"
}

@test "vfork, posix_spawn, system and popen, also of programs that are not there" {
	assert_unharmed -- "$PROGRAMS/children" spawning
	assert_equal "$(last_dumps 'children.*' | wc -l) $(last_dumps 'sh.*' | wc -l)" "3 2"
	for dump in $(last_dumps 'children.*'); do
		case $(meta CommandLine "$dump") in
		*child) assert_live in_child 1 2000 "$dump" ;;
		*) assert_live in_parent 1 1000 "$dump" ;;
		esac
	done
}

@test "recording goes on after execs that fail" {
	assert_unharmed -- "$PROGRAMS/children" failing-execs
	assert_live in_parent 1 1000
	assert_equal "$(meta Reason "$(last_dumps)")" exit
}

@test "exec keeps the earlier image's dumps" {
	assert_unharmed -- "$PROGRAMS/children" exec
	before=$(last_dumps 'children.*') after=$(last_dumps 'children-2.*')
	assert_equal "$(meta Reason "$before" "$after" | xargs)" "exec exit"
	assert_live in_parent 1 1000 "$before"
	assert_live in_child 1 2000 "$after"
	assert_live in_parent 0 0 "$after"
}

@test "_exit and quick_exit" {
	for way in _exit quick-exit; do
		rm -rf run
		assert_unharmed --status=6 -- "$PROGRAMS/children" $way
		assert_live in_parent 1 1000
	done
}

@test "_exit in a signal handler that interrupted the runtime" {
	# Inside one of the runtime's locks no last dump can be taken, so an earlier one must do.
	run -14 in_time dmprof record -q -o run --interval 0.001 -- "$PROGRAMS/children" exit-in-handler
	assert_equal "$output" ""
	if compgen -G 'run/*.heap'; then check_dumps; fi
}

@test "fork and setuid in a signal handler that has interrupted malloc" {
	assert_unharmed --no-children -- "$PROGRAMS/children" interrupting-malloc
	assert_live in_parent 1 1000
}

@test "fork and setuid in a signal handler that has interrupted fork" {
	assert_unharmed --no-children -- "$PROGRAMS/children" interrupting-fork
	assert_live in_parent 1 1000
}
