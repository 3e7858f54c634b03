#!/usr/bin/env bats
# Verdicts on real programs that look like leaks and are none, and on leaks that could be overlooked.

load ../../common
load ../../runtime/common

HERE=$SOURCE/tests/cli/growth

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -g -o pool "$HERE/pool.c"
	cc -g -o server "$SOURCE/docs/server.c"
}

teardown() {
	[ -z "${CACHE-}" ] || kill "$CACHE"
}

# usage: verdict_of NAME
verdict_of() {
	jq -r --arg name "$1" '.rows[] | select(.name == $name).verdict' found
}

alarms() {
	jq -c '[.findings[] | select(.topic == "grows") | .function // .process // .text]' found
}

# usage: record COMMAND...
record() {
	dmprof record -q -o run "$@"
	dmprof growth --json run >found
}

# usage: attach_to_cache [ARGUMENT]
attach_to_cache() {
	/usr/bin/python3 "$HERE/full_cache.py" "$@" >ready 3>&- &
	CACHE=$!
	timeout 60 sh -c 'until [ -s ready ]; do sleep 0.05; done'
	run dmprof attach -o run --for 5 "$CACHE"
	[[ $output != *ptrace_scope* ]] || skip "attaching is not allowed"
	assert_equal "$status" 0
	dmprof growth --json run >found
}

@test "a full pool under steady load levels off, and the table says what that covers" {
	record -- "$BATS_FILE_TMPDIR/pool"
	assert_equal "$(verdict_of new_slab) $(alarms)" "levels-off []"
	dmprof growth run >table
	assert_contains "$(tr '\n' ' ' <table)" "and no child or other process. A row is flat if it moved by less than"
}

@test "the same rise, followed by real idling, is reported, and at the end of record too" {
	dmprof record -o run -- "$BATS_FILE_TMPDIR/pool" idle 2>closing
	dmprof growth --json run >found
	assert_equal "$(alarms)" '["new_slab"]'
	assert_contains "$(tr -s '\n ' ' ' <closing)" "$(jq -r '.findings[] | select(.topic == "grows").text' found)"
}

@test "idling hides no leak of a service either, and only workers that ran at one time are added up" {
	# shellcheck disable=SC2016 # The inner shell expands it.
	local pair='"$0" idle & "$0" idle; wait'
	dmprof record -q --interval 0.1 -o run -- sh -c "$pair" "$BATS_FILE_TMPDIR/pool"
	dmprof growth --json --process all run >found
	assert_equal "$(alarms)" '["new_slab"]'
	assert_contains "$(dmprof why --json run | jq -r '.findings[].text')" "; together that is"

	dmprof record -q --interval 0.1 -o run -- sh -c "$pair" "$BATS_FILE_TMPDIR/pool"
	dmprof why --json run | jq '.findings[] | select(.function == "new_slab")' >found
	assert_contains "$(jq -r .text found)" "for those that ran at one time, that is up to"
	assert_between "$(jq .bytes found)" $((65 * MIB)) $((129 * MIB))
}

@test "pages that a worker writes to only as it shuts down are not called copied" {
	cc -g -o worker "$HERE/shuts_down.c"
	dmprof record -q --interval 0.2 -o run -- ./worker &
	dmprof record -q --interval 0.2 -o working -- ./worker works
	wait $!
	assert_contains "$(dmprof why --json working | jq -r '.findings[].topic')" copied
	assert_lacks "$(dmprof why --json run | jq -r '.findings[].topic')" copied
}

@test "a program that parses its data and then only waits is not said to keep growing" {
	record --interval 0.1 -- /usr/bin/python3 "$HERE/parses.py"
	assert_lacks "$(jq -r '"findings:", .findings[].text' found)" "keeps growing"
	assert_between "$(jq '.rows[] | select(.name == "load").gained' found)" 4000000 100000000
}

@test "after an attach, a full cache that replaces its entries is no leak" {
	attach_to_cache
	assert_equal "$(verdict_of profile) $(alarms)" "levels-off []"
	jq -e 'any(.findings[]; .function == "profile" and (.text | contains("probably a full cache")))' found
}

@test "after an attach, a leak beside such a cache is still found" {
	attach_to_cache leak
	assert_equal "$(verdict_of profile) $(alarms)" 'levels-off ["audit"]'
}

@test "imports and the binaries that they load are no leak" {
	record -- /usr/bin/python3 "$HERE/imports.py"
	assert_equal "$(alarms) $(jq -c '[.rows[] | select(.verdict == "growing").name]' found)" "[] []"
}

@test "a leak with few samples is not said to level off" {
	record --sample 256K -- "$BATS_FILE_TMPDIR/server"
	[[ $(verdict_of answer) =~ ^(growing|unsettled)$ ]]
	jq -e 'all(.times[-1] as $seconds | .rows[] | select(.verdict == "unsettled")
		| .bytes_per_second * ($seconds - .idle_seconds) <= 1.5 * .gained; .)' found
}

@test "a process that is flat is no all-clear while another of the run grows" {
	# shellcheck disable=SC2016 # It is Perl.
	dmprof record -q -o run -- perl -e 'if (fork) { wait; exit }
		for (1 .. 150) { push @kept, "x" x (2e5 + $_); select undef, undef, undef, 0.02 }'
	local first=(run/*.0001.heap) parent child
	parent=$(meta ParentPid "${first[@]}" | grep -xFf <(meta Pid "${first[@]}"))
	child=$(meta Pid "${first[@]}" | grep -vx "$parent")
	dmprof growth --json --process "$parent" run >found
	assert_equal "$(alarms)" "[\"perl.$child\"]"
	eval "$(jq -r '.findings[] | select(.topic == "grows").next[-1]' found)" | grep -E '^(growing|unsettled) '
}

@test "summary has the findings of growth, though imports make the dumps large" {
	record --interval 0.02 -- /usr/bin/python3 "$HERE/imports.py" leak
	local wanted texts='.findings[] | select(.topic == "grows").text'
	wanted=$(jq "$texts" found)
	assert_contains "$wanted" "leak at imports.py:13"
	dmprof summary --json run >found
	assert_equal "$(jq "$texts" found)" "$wanted"
}

@test "growth does not advise itself, and says when a selection matches nothing" {
	record -- "$BATS_FILE_TMPDIR/pool" idle
	dmprof growth run >table
	assert_contains "$(<table)" "next: dmprof growth --by caller-source,function"
	dmprof growth --by caller-source,function run >table
	assert_lacks "$(<table)" "next: dmprof growth"
	dmprof growth --focus absent run >table
	assert_contains "$(<table)" "Nothing matches"
	assert_lacks "$(<table)" flat
	dmprof summary --where kind=heep run >table
	assert_contains "$(<table)" "Nothing matches"
	dmprof summary --where kind=heap run >table
	assert_lacks "$(<table)" "Nothing matches"
}
