#!/usr/bin/env bats
# The program's table of descriptors is its own.

load ../common
load common

@test "a shell can use every number, and a program all that its limit allows" {
	assert_unharmed -- bash -c 'exec 992>out 993>out 994>out; echo hi >&992; cat out; ls /proc/self/fd'
	rm -r run
	# shellcheck disable=SC2016
	assert_unharmed -- sh -c 'ulimit -n 8; perl -e "\$n++ while open \$f[\$n], q(/dev/null); print \$n"'
}

@test "no number is taken even for a moment, while another thread has peaks dumped" {
	assert_unharmed -- "$PROGRAMS/descriptors" lowest-number
	assert_between "$(meta Reason run/*.heap | grep -c peak)" 3 100
}

@test "with no thread of dmprof's, a number that one thread takes by force outlasts another's dumps" {
	assert_unharmed --no-thread -- "$PROGRAMS/descriptors" fixed-number
	assert_between "$(meta Reason run/*.heap | grep -c peak)" 3 100
}

@test "a dup2 whose close has to wait holds up no other" {
	assert_unharmed -- "$PROGRAMS/descriptors" lingering
}

@test "on a kernel with no close_range, the thread still has its own table, and keeps no pipe open" {
	local name
	for name in descriptors:lowest-number surroundings:close-pipe; do
		run -0 in_time strace -f -qq -o trace -e trace=close_range,unshare -e inject=close_range:error=ENOSYS \
			env LD_PRELOAD="$RUNTIME" DMPROF_OUTPUT=run "$PROGRAMS/${name%:*}" "${name#*:}"
		assert_equal "$output" "${name#*:}: done"
		assert_contains "$(<trace)" "unshare(CLONE_FILES"
	done
	check_dumps
}

@test "where the thread can have no table of its own, dumps go on, in a child too" {
	# shellcheck disable=SC2016
	run -0 in_time "$PROGRAMS/filter" refuse close_range dmprof record -q -o run --interval 0.01 -- \
		sh -c '(sleep 0.1; :); "$0" plain' "$PROGRAMS/surroundings"
	assert_equal "$output" "plain: done"
	assert_contains "$(meta Reason run/sleep.*.heap | xargs)" "time exit"
	check_dumps
}

@test "after chroot and setuid there is none in parent or child, and both are recorded" {
	[ "$(id -u)" -eq 0 ] || skip "only root can change its user"
	run -0 --separate-stderr in_time dmprof record -q -o run -- "$PROGRAMS/descriptors" jail
	assert_equal "$(xargs <<<"$output")" "jailed jail: done"
	assert_equal "$(meta Reason run/uid-65534/*.heap | grep -c exit)" 2
	for dump in $(grep -l 'Reason: exit' run/uid-65534/*.heap | xargs); do
		assert_live in_jail 1 $((2 * MIB)) "$dump"
	done
}

@test "the same when attached, and from the thread's own descriptors no path leads out of the jail" {
	[ "$(id -u)" -eq 0 ] || skip "only root can change its user"
	"$PROGRAMS/descriptors" jail attached >printed 3>&- &
	local pid=$! folders=0 link
	in_time dmprof attach -q -o run "$pid" 3>&- &
	wait_until compgen -G 'run/*.0001.heap'
	touch attached
	wait_until test -s printed
	for link in "/proc/$pid"/task/*/fd/*; do
		[ -d "$link" ] && unshare --mount true && grep -q '^Seccomp:.0' /proc/self/status || continue
		# The way up ends at the run's folder, or at /proc.
		assert_equal "$(stat -L -c %d:%i "$link/../..")" "$(stat -L -c %d:%i "$link/..")"
		[ ! -e "$link/../../etc" ]
		folders=$((folders + 1))
	done
	touch empty/go-on
	wait "$pid"
	wait $!
	assert_equal "$(xargs <printed)" "jailed jail: done"
	assert_equal "$(meta Reason run/uid-65534/*.heap | grep -c exit)" 2
	[ $folders -eq 2 ] || skip "mounts cannot be made here"
}
