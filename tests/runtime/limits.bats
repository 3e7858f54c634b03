#!/usr/bin/env bats
# Under a limit on address space, locked memory or processes, dmprof gives way.

load ../common
load common
load measure

GAVE_WAY="recording stopped: the program needs dmprof's memory, under its limit on"

# Prints the lowest limit, to 64 KiB, under which a command succeeds alone.
# usage: least_limit PRLIMIT-OPTION COMMAND...
least_limit() {
	local low=0 high=$((${HIGHEST_MIB:-512} * MIB)) middle
	while [ $((high - low)) -gt 65536 ]; do
		middle=$(((low + high) / 2))
		if prlimit "$1=$middle" "${@:2}" &>/dev/null; then high=$middle; else low=$middle; fi
	done
	echo $high
}

# Makes AS_USER a command prefix for a user that runs nothing else, with copies that it can reach.
become_unused_user() {
	[ "$(id -u)" -eq 0 ] || skip "only root can change its user"
	SHARED=$(mktemp -d /tmp/dmprof-limits.XXXXXX)
	chmod 777 "$SHARED"
	cp "$RUNTIME" "$PROGRAMS/limits" "$SHARED"
	cd "$SHARED" || return
	AS_USER=(setpriv --reuid $((200000 + $$)) --regid 65534 --clear-groups)
	RECORDED=(env LD_PRELOAD="$SHARED/libdmprof.so" DMPROF_OUTPUT="$SHARED/run")
}

teardown() {
	[ -z "${SHARED:-}" ] || rm -rf "$SHARED"
}

@test "ulimit -v and -d with 5% to spare: the program succeeds, and recording stops with the cause" {
	for resource in as data; do
		for name in malloc other-calls; do
			limit=$(($(least_limit --$resource "$PROGRAMS/limits" $name 100) * 105 / 100))
			for sample in 1 64K; do
				rm -rf run
				run -0 --separate-stderr in_time prlimit --$resource=$limit env LD_PRELOAD="$RUNTIME" \
					DMPROF_OUTPUT=run DMPROF_SAMPLE=$sample "$PROGRAMS/limits" $name 100
				assert_equal "$output" "$name: done"
				assert_contains "${stderr-}" "$GAVE_WAY"
				assert_contains "${stderr-}" "RLIMIT_${resource^^}"
				assert_equal "$(meta Reason "$(last_dumps)") $(dmprof summary --json run | jq -r .ending)" "limit stopped"
			done
		done
	done
}

@test "threads that are in the hooks when dmprof gives way come to no harm" {
	for _ in $(seq 10); do
		rm -rf run
		run -0 --separate-stderr in_time env MALLOC_ARENA_MAX=1 dmprof record -q -o run -- \
			"$PROGRAMS/limits" threads 100
		assert_equal "$output" "threads: done"
		assert_contains "${stderr-}" "$GAVE_WAY address space"
	done
}

@test "an allocation that would fail without dmprof too does not end the recording" {
	assert_unharmed -- "$PROGRAMS/limits" too-much 10
	assert_heap fill_by_malloc 160 $((160 * 65520))
}

@test "after mlockall, the program has the whole limit, and a call that would fail alone still fails" {
	become_unused_user
	for mebibytes in 0 4; do
		least=$(HIGHEST_MIB=8 least_limit --memlock "${AS_USER[@]}" ./limits lock $mebibytes)
		limit=$((least * 105 / 100 + (mebibytes ? 0 : 128 * 1024)))
		rm -rf run
		run -0 in_time prlimit --memlock=$limit "${AS_USER[@]}" "${RECORDED[@]}" ./limits lock $mebibytes
		assert_equal "$output" "lock: done"
		assert_equal "$(meta Reason "$(last_dumps)") $(meta Coverage "$(last_dumps)")" "exit exact"
	done
	run -0 in_time prlimit --memlock=$((8 * MIB)) "${AS_USER[@]}" "${RECORDED[@]}" ./limits lock-too-much 8
}

@test "as root, mlockall locks the program's memory and none of dmprof's" {
	"$PROGRAMS/limits" lock 100 print >plain || skip "memory cannot be locked here"
	dmprof record -q -o run --sample 512K -- "$PROGRAMS/limits" lock 100 print >recorded
	# libgcc_s, which the runtime brings in, is locked like any library.
	assert_between $(($(head -n 1 recorded) - $(head -n 1 plain))) 0 256
	assert_between "$(figure resident kind profiler)" 1 $((3 * MIB))
}

@test "RLIMIT_NPROC with 5% to spare: every worker starts, and its dump says that it had no thread" {
	become_unused_user
	for name in fork spawn; do
		for workers in 8 30 100; do
			rm -rf run
			run -0 in_time "${AS_USER[@]}" "${RECORDED[@]}" ./limits $name $workers
			assert_equal "$output" "$name: done"
			assert_equal "$(last_dumps | wc -l)" $((workers + 1))
			assert_contains "$(meta Trouble run/*.heap)" "the limit on processes is near"
		done
	done
}
