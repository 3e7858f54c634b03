#!/usr/bin/env bats
# SIGKILL at any moment leaves a run that loads.

load ../common
load common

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
