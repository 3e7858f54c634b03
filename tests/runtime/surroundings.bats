#!/usr/bin/env bats
# Programs that change their descriptors, folders, signals and identity.

load ../common
load common

# usage: assert_whole [DUMP]
assert_whole() {
	local dump=${1:-$(last_dumps)} blocks virtual resident
	read -r blocks virtual resident < <(row_of heap afterwards "$dump")
	assert_equal "$(meta Reason "$dump") $blocks $virtual" "exit 1 $((4 * MIB))"
	assert_between "$resident" "$MIB" $((4 * MIB))
	assert_kernel_agrees
}

needs_root() {
	[ "$(id -u)" -eq 0 ] || skip "only root can change its user"
}

@test "all descriptors are closed and reused, 0 to 2 too" {
	assert_unharmed -- "$PROGRAMS/surroundings" reuse-descriptors
	assert_equal "$(tr -d x <reused)$(wc -c <reused)" 2048
	assert_whole
}

@test "the runtime's thread keeps no pipe open" {
	assert_unharmed -- "$PROGRAMS/surroundings" close-pipe
	assert_whole
}

@test "chdir and a closed umask, with a relative folder" {
	run -0 in_time env LD_PRELOAD="$RUNTIME" DMPROF_OUTPUT=run "$PROGRAMS/surroundings" chdir
	assert_equal "$output" "plain: done"
	assert_equal "$(stat -c %a run/* | sort -u)" 600
	check_dumps
	assert_whole "$(last_dumps 'surroundings-2.*')"
}

@test "dropped privileges, with a folder that the new user may write to" {
	needs_root
	mkdir -m 1777 run
	assert_unharmed -- "$PROGRAMS/surroundings" drop-privileges
	assert_whole
}

@test "setpriv, which changes its user and keeps capabilities" {
	needs_root
	assert_unharmed -- setpriv --reuid 65534 --regid 65534 --clear-groups \
		--inh-caps +dac_override --ambient-caps +dac_override "$PROGRAMS/surroundings" plain
	assert_whole "$(last_dumps 'surroundings.*')"
}

@test "the runtime's thread gives up capabilities with the program" {
	needs_user_namespace
	assert_unharmed -- unshare --map-root-user "$PROGRAMS/surroundings" drop-capabilities
	assert_whole "$(last_dumps 'surroundings.*')"
}

@test "unshare(CLONE_NEWUSER), after which timed dumps go on" {
	needs_user_namespace
	assert_unharmed --interval 0.01 -- "$PROGRAMS/surroundings" unshare
	assert_whole
	assert_equal "$(meta Reason run/*.heap | tail -n 2 | xargs)" "time exit"
}

@test "unshare -U" {
	needs_user_namespace
	assert_unharmed -- unshare -U "$PROGRAMS/surroundings" plain
	assert_whole "$(last_dumps 'surroundings.*')"
}

@test "as the first process of a new PID namespace" {
	needs_user_namespace
	assert_unharmed -- unshare -Urpf "$PROGRAMS/surroundings" plain
	assert_whole "$(last_dumps surroundings.1)"
}

@test "chroot to a folder with no /proc" {
	needs_user_namespace
	assert_unharmed -- "$PROGRAMS/surroundings" chroot
	assert_whole
}

@test "in a chroot the program may close all descriptors; with no thread, recording stops there" {
	needs_user_namespace
	assert_unharmed -- "$PROGRAMS/surroundings" chroot then-close
	assert_whole
	rm -r run
	run -0 --separate-stderr in_time dmprof record -q -o run --no-thread -- "$PROGRAMS/surroundings" chroot
	assert_equal "$output$(ls -A empty)" "chroot: done"
	assert_message "recording stopped: the program has changed its root or its user, and without a thread dmprof cannot reach the folder"
}

@test "no signal is delivered to the runtime's thread, or lost" {
	assert_unharmed --interval 0.005 -- "$PROGRAMS/surroundings" blocked-signals
	assert_whole
}

@test "dumps cause no EINTR, and suffer none" {
	assert_unharmed --interval 0.01 -- "$PROGRAMS/surroundings" interruptions
	assert_whole
}

@test "a signal that the program ignores interrupts no other thread's epoll_wait" {
	assert_unharmed -- "$PROGRAMS/surroundings" ignored-signals
}

@test "seteuid starts no thread, and dumps go on while the program is another user" {
	needs_root
	for name in often threads; do
		for mode in --interval=0.05 --no-thread; do
			rm -rf run
			assert_unharmed $mode -- "$PROGRAMS/identity" $name
			assert_live as_other_user 1 "$MIB"
			[ $mode = --no-thread ] || assert_between "$(meta Reason run/*.heap | grep -c time)" 3 1000
		done
	done
}

@test "the runtime's thread keeps no id that the program has given up" {
	needs_root
	mkdir -m 1777 run
	assert_unharmed -- "$PROGRAMS/identity" drop
	assert_live as_other_user 1 "$MIB"
}
