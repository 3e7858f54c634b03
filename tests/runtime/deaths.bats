#!/usr/bin/env bats
# A last dump does not change how a signal ends the program.

load ../common
load common

# Prints the steps that the program's other threads took once it had begun to die.
late_steps() {
	od -An -td8 -w32 counts | awk '{ print $1 - $3 + $2 - $4 }'
}

@test "the other threads do nothing more while the last dump is taken" {
	local how fewest
	for how in abort:134 term:143 exit:7; do
		fewest=1000
		# The dying thread itself may lose the processor, with or without dmprof.
		for _ in 1 2 3 4 5; do
			rm -rf run
			run "-${how#*:}" in_time prlimit --core=0 dmprof record -q -o run --interval 0 -- \
				"$PROGRAMS/deaths" among-threads "${how%:*}"
			fewest=$(late_steps)
			[ "$fewest" -gt 2 ] || break
		done
		assert_between "$fewest" 0 2
		assert_equal "$(meta Reason "$(last_dumps)")" "$([ $how = exit:7 ] && echo exit || echo fatal)"
		assert_live before_death 2000000 80000000
	done
}

@test "a process that waits in vfork dies of SIGTERM, with a last dump" {
	run -143 in_time dmprof record -q -o run -- "$PROGRAMS/deaths" vfork
	assert_equal "$output" ""
	assert_equal "$(meta Reason "$(last_dumps)") $(meta Signal "$(last_dumps)")" "fatal 15"
}

@test "a signal stack that is too small for a handler does not turn SIGTERM into SIGSEGV" {
	assert_unharmed --status=143 -- "$PROGRAMS/deaths" small-signal-stack
	assert_equal "$(meta Reason "$(last_dumps)")" fatal
}

@test "a handler with SA_ONSTACK has as much stack as it would alone" {
	assert_unharmed -- "$PROGRAMS/deaths" deep-handler
}

@test "_exit ends a process that has a thread from a bare clone" {
	assert_unharmed --status=7 -- "$PROGRAMS/deaths" bare-thread
	assert_live before_death 2000000 80000000
}

@test "a handler may call dup2 on a small signal stack" {
	assert_unharmed -- "$PROGRAMS/deaths" dup-in-handler
}
