#!/usr/bin/env bats
# dmprof top on folders that change while it watches.

load ../../common
load common

setup_file() {
	build_service
	record_steady
}

# Copies the files of some dumps of the steady recording to the folder "run".
# usage: deliver FIRST LAST
deliver() {
	local number
	for number in $(seq -f %04g "$1" "$2"); do
		cp "$BATS_FILE_TMPDIR"/steady/*."$number".{buckets,names,stacks,heap} run
	done
}

# usage: assert_shows_dump NUMBER [VALUE]
assert_shows_dump() {
	sees " dump $1, "
	assert_matches_summary "${2:-resident}" --by caller --at "$1" "$BATS_FILE_TMPDIR/steady"
}

@test "it waits for a run, and takes in dumps, a late library and the way that it ends" {
	mkdir run
	start_top run
	sees '^Waiting for a dump in run'
	record_service
	order step
	sees "^service.$SERVICE running"
	assert_matches_summary resident --by caller run
	order step "load $BATS_FILE_TMPDIR/library.so" step
	assert_matches_summary resident --by caller run
	shows ' library_step +library.c:[0-9]+'
	kill -KILL "$SERVICE"
	sees "^service.$SERVICE was killed"
	sees 'took no last dump'
}

@test "the whole service takes in a new process and its later stacks, and each can be chosen" {
	record_service
	order step
	start_top --process all --by process run
	assert_matches_summary proportional --process all --by process run
	order fork step
	local worker=$ANSWER
	assert_matches_summary proportional --process all --by process run
	shows 'proportional in 2 processes'
	order "load $BATS_FILE_TMPDIR/library.so" step
	press d f Enter
	assert_matches_summary proportional --process all --by function run
	press v a Enter
	assert_matches_summary allocated --process all --by function run
	order step step
	assert_matches_summary allocated --process all --by function run
	press p
	sees "service.$worker .* running"
	if screen | grep -o "service\.[0-9]*" | head -n 1 | grep -q "$worker"; then
		press Down Enter
	else
		press Down Down Enter
	fi
	sees "^service.$worker running"
	assert_matches_summary allocated --process "$worker" --by function run
	press a
	sees '^all processes running'
}

@test "a PID that is being recorded is followed through exec, and n has it dump" {
	record_service
	order step
	start_top "$SERVICE"
	sees "^service.$SERVICE running"
	assert_matches_summary resident --by caller run
	order exec step
	sees "^service-2.$SERVICE running"
	assert_matches_summary resident --by caller --process "service-2.$SERVICE" run
	press n
	eventually grep -q '^Reason: ctl' -r run
	press q
	sees '^status 0'
	order step
}

@test "files are read once, and old ones may be deleted" {
	mkdir run
	deliver 1 7
	start_top run
	assert_shows_dump 7
	sees '^Rising most: keep'
	local file
	for file in run/*.000[1-6].*; do
		echo 'not what it was' | dd of="$file" conv=notrunc status=none
	done
	deliver 8 9
	assert_shows_dump 9
	sees '^ +1.00 s +[789].00 s$'
	lacks 'not what|expected|left out|leave it out'
	rm run/*.000[1-3].*
	deliver 10 11
	assert_shows_dump 11
	sees '^ +[234].00 s +(9.00|1[01].0) s$'
	shows '^Rising most: keep'
	lacks 'missing|left out|leave it out'

	mv run old
	sees '^Waiting for a dump'
	mkdir run
	deliver 1 2
	assert_shows_dump 2
}

mentions() {
	shows '^Warnings and findings' && shows "left out until it is whole .*$1"
}

@test "a dump is left out until all of its files are whole" {
	mkdir run
	local number whole suffix
	whole=$(grep -l library.so "$BATS_FILE_TMPDIR"/steady/*.names)
	whole=${whole%.names}
	number=$((10#${whole##*.}))
	deliver 1 $((number - 1))
	start_top run
	assert_shows_dump $((number - 1))
	for suffix in buckets names stacks heap; do
		head -c -9 "$whole.$suffix" >"run/${whole##*/}.$suffix"
	done
	for suffix in heap buckets names stacks; do
		press w
		eventually mentions "${whole##*/}.$suffix"
		press w
		assert_shows_dump $((number - 1))
		tail -c 9 "$whole.$suffix" >>"run/${whole##*/}.$suffix"
	done
	assert_shows_dump "$number"
	lacks 'left out'

	# Nothing shows that a .buckets file was cut between two lines, until it grows.
	mv run old
	sees '^Waiting for a dump'
	mkdir new
	cp "$BATS_FILE_TMPDIR"/steady/*.0001.* new
	truncate -s 0 new/*.buckets
	mv new run
	sees 'is in no .buckets file'
	cp "$BATS_FILE_TMPDIR"/steady/*.0001.buckets run
	assert_shows_dump 1
}

@test "a PID that is not being recorded is attached to, and is left as it was" {
	mkfifo requests
	mkdir temporary
	"$BUILD/tests/runtime/programs/obedient" <requests >answers 3>&- &
	exec 9>requests
	eventually test -s answers
	TMPDIR=$PWD/temporary start_top "$!" 9>&-
	sees "^obedient.$! running"
	echo leak >&9
	eventually grep -q leak answers
	press n
	sees 'KiB.* leak'
	press q
	sees '^status 0'
	assert_equal "$(cat /proc/$!/task/*/comm) $(ls temporary)" 'obedient '
	exec 9>&-
	wait $!
}

@test "verdicts stay right when most of the dumps that were read have been deleted" {
	# shellcheck disable=SC2046 # One word for each step.
	record_orders run $(yes step | head -n 30)
	start_top run
	sees '^ +(0 us|1.00 s) +30.0 s$'
	rm run/*.00[01]?.*
	sees '^ +(1[789]|20).0 s +30.0 s$'
	shows '^Rising most: keep .* growing \+128.0 KiB/s'
}
