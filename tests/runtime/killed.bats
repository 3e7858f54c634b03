#!/usr/bin/env bats
# A process that takes no last dump leaves a run that loads, and its parent tells how it ended.

load ../common
load common

# usage: ending [SUMMARY-ARGUMENT...]
ending() {
	dmprof summary --json "$@" | jq -r '[.ending, .signal // .exit_status // empty] | join(" ")'
}

# usage: listed_ending PID
listed_ending() {
	dmprof summary --json run | jq -r --argjson pid "$1" \
		'.processes[] | select(.pid == $pid) | [.ending, .signal // .exit_status // empty] | join(" ")'
}

@test "a Go program's ending is what record or a recorded parent saw, and otherwise unknown" {
	GOCACHE=$PWD/cache go build -o ends "$SOURCE/tests/runtime/programs/ends.go"
	for case in '0=exit 0' '3=exit 3' 'term=signal 15'; do
		rm -rf run
		run in_time dmprof record -o run --interval 0.02 -- ./ends "${case%=*}"
		assert_equal "$(ending run)" "${case#*=}"
		[[ $case == term=* ]] || assert_contains "$output" "took no last dump"
		assert_lacks "$output" killed
		rm -rf run
		run -0 in_time dmprof record -q -o run --interval 0.02 -- sh -c "./ends ${case%=*}; :"
		assert_equal "$(ending --process ends run) $(ending "$(last_dumps 'ends.*')")" "${case#*=} ${case#*=}"
	done
	run -2 in_time dmprof record -q -o panic --interval 0.02 -- ./ends panic
	[ "$(uname -m)" != x86_64 ] || assert_equal "$(ending panic)" exit
	run -0 in_time dmprof record -q -o alone --interval 0.02 -- ./ends 0
	assert_equal "$(ending alone)" unknown
	run -0 dmprof summary alone
	assert_contains "$output" "ended in an unknown way"
	assert_lacks "$output" killed
}

@test "each call that waits tells a crash from a kill, however many children exit later" {
	ulimit -c 0
	run -0 in_time dmprof record -q -o run -- "$PROGRAMS/vanishing" children
	assert_equal "$(for pid in "${lines[@]:0:4}"; do listed_ending "$pid"; done | xargs)" \
		"signal 11 killed 9 signal 15 signal 15"
	run -139 in_time dmprof record -o crash -- "$PROGRAMS/vanishing" crash
	assert_equal "$(cat crash/*.wait)" "wait_status 11"
}

@test "SIGKILL at 200 random moments" {
	# Dumps follow each other without a pause, so most moments are in the middle of one.
	# shellcheck disable=SC2016
	in_time perl -e '
		for (1 .. 200) {
			my $pid = fork // die;
			@ENV{qw(LD_PRELOAD DMPROF_OUTPUT DMPROF_INTERVAL)} = ($ENV{RUNTIME}, "run", 0.0001);
			$pid or exec @ARGV or die;
			select undef, undef, undef, 0.001 until -e "run/surroundings.$pid.maps";
			select undef, undef, undef, rand 0.012;
			kill KILL => $pid;
			waitpid $pid, 0;
			$? == 9 or die "status $?";
		}' "$PROGRAMS/surroundings" new-stacks
	assert_equal "$(find run -name '*.maps' | wc -l)" 200
	assert_between "$(find run -name '.*.part' | wc -l)" 1 200
	check_dumps
	run -0 dmprof summary run
}
