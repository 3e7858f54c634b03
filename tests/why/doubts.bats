#!/usr/bin/env bats
# why gives an all-clear only where the evidence covers it, and claims no more than it saw.
# shellcheck disable=SC2317 # run_cases calls them.

load ../common
load why

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -g -pthread -o planted "$PLANTED/planted.c"
	run_cases java_list go_garbage refill old_blocks ring idle
}

# Prints each finding on a line, with its advice.
said() {
	jq -r '.findings[] | [.text, .next[]] | join(" ")' answer.json
}

# usage: assert_doubt WORDS
assert_doubt() {
	assert_lacks "$(said)" "No sign of a leak"
	assert_contains "$(said)" "$1"
}

java_list() {
	javac -d . "$PLANTED/Keeps.java"
	start java -Xms64m -XX:+AlwaysPreTouch -XX:-UsePerfData -cp . Keeps
	ask
	assert_doubt "jcmd $PID GC.class_histogram"
	ask --no-attach --for 2 "$PID"
	assert_doubt "jcmd $PID GC.class_histogram"
}

go_garbage() {
	GOCACHE=$PWD/cache go build -o garbage "$PLANTED/garbage.go"
	start ./garbage
	ask
	assert_doubt "runtime/pprof"
	assert_lacks "$(said)" "missing free"
	jq -e 'all(.findings[] | select(.topic == "grows"); .text | contains("may be garbage"))' answer.json
}

refill() {
	start /usr/bin/python3 "$PLANTED/refill.py"
	ask
	assert_doubt refill.py:11
}

old_blocks() {
	start ../planted holder
	dmprof attach -q --for 2 -o run "$PID"
	ask run
	jq -e --argjson rss "$(rss_bytes "$PID")" \
		'.findings[0] | .bytes > $rss / 2 and (.text | contains("before dmprof attached"))' answer.json
}

ring() {
	# shellcheck disable=SC2016 # It is Perl.
	start perl -e 'for ($i = 0;; $i++) {
		undef $ring[$i % 300]; $ring[$i % 300] .= "x" x 1000 for 1 .. 100;
		print STDERR "ready\n" if $i == 300; select undef, undef, undef, 0.005 if $i > 300 }'
	ask
	assert_between "$(jq '[.findings[] | select(.topic == "largest" or (.text | contains("heap-other"))).bytes] | add' answer.json)" \
		20000000 "$(rss_bytes "$PID")"
}

idle() {
	spawn sleep 300
	eventually grep -q sleep "/proc/$PID/comm"
	ask
	assert_contains "$(said)" "No sign of a leak"
	assert_contains "$(said)" "/dev/shm"
}

@test "a Java heap gets no all-clear, after an attach or in snapshots" { assert_passed java_list; }
@test "a Go heap that rises may hold only garbage" { assert_passed go_garbage; }
@test "a leak that refills freed arenas is named" { assert_passed refill; }
@test "the run of an attach has the blocks from before it" { assert_passed old_blocks; }
@test "old blocks that were replaced are not counted as well" { assert_passed ring; }
@test "an all-clear says what it does not cover" { assert_passed idle; }
