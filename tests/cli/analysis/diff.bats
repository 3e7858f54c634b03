#!/usr/bin/env bats
# dmprof diff, on two builds of a real program and on the fixtures.

load ../../common
load ../fixtures
load builds

# The rows that changed by a MiB or more, on one line, as NAME=MIB.
# usage: large_rows ARGUMENT...
large_rows() {
	dmprof diff --json "$@" | jq -r '[.rows[] | select(.resident | fabs >= 1048576)
		| select(.name | contains("profiler") | not)
		| "\(.name)=\(.resident / 1048576 | round)"] | join(" ")'
}

@test "the new allocation is first, and the only large change" {
	assert_equal "$(dmprof diff --json --by function "$OLD" "$NEW" | jq -c '.rows[0] | [.name, .blocks]')" \
		'["load_index",1]'
	assert_equal "$(large_rows --by function "$OLD" "$NEW")" load_index=8
	assert_equal "$(large_rows --by function "$NEW" "$OLD")" load_index=-8
}

@test "in every dimension, a rerun changes nothing" {
	unset DMPROF_POLICY_DIR
	for by in kind component module function source thread context pool mapping; do
		assert_equal "$by: $(large_rows --by $by "$OLD" "$RERUN")" "$by: "
	done
}

@test "lines that moved, in a file that moved, are matched" {
	assert_equal "$(large_rows --by source "$OLD" "$NEW")" "$BATS_FILE_TMPDIR/new/builds.c:102=8"
}

@test "a line that is added among others, and takes one's number, is the one that shows" {
	mkdir added
	sed 's/^.*malloc(12 << 20).*/\tkeep(malloc(3 << 20), 3 << 20);\n&/' \
		"$SOURCE/tests/cli/analysis/builds.c" >added/builds.c
	cc -g -o added/app "$PWD/added/builds.c"
	dmprof record -q -o run -- added/app
	line=$(grep -n 'malloc(3 << 20)' added/builds.c | cut -d: -f1)
	assert_equal "$(large_rows --by source "$OLD" run)" "$PWD/added/builds.c:$line=3"
}

@test "unnamed functions of a rebuilt module are one row, and of an unchanged one are not" {
	build_and_record old -s
	build_and_record new -s -DNEW
	assert_equal "$(large_rows --by function old/run new/run)" "[unnamed in app]=8"
	dmprof record -q -o idle -- true
	assert_contains "$(large_rows --by function idle old/run)" "app+0x"
}

@test "rows are sorted, and add up at every level to the change in the total" {
	# At exit the program stands still, so the kernel's count and ours are of one moment.
	total() { dmprof summary --json --at last "$1" | jq .total; }
	for top in 0 1; do
		dmprof diff --json --at last --by kind,function --top $top "$NEW" "$OLD" >found
		assert_equal "$(jq .total found)" $(($(total "$OLD") - $(total "$NEW")))
		jq -e '.total == ([.rows[].resident] | add) and .total == .kernel.rss + .kernel.swap and
			all(.rows[] | select(.rows); .resident == ([.rows[].resident] | add))' found
	done
	dmprof diff --json "$NEW" "$OLD" | jq -e '[.rows[].resident | -fabs] | . == sort'
}

@test "the table" {
	assert_prints diff.txt diff --top 3 --at 1,2 --process server format1 format1
}

@test "two dumps or processes of one folder, in each spelling" {
	dmprof diff format1/server.77.000{1,2}.heap >expected
	dmprof diff --process 77 --at first,last format1 format1 | diff expected -
	dmprof diff --process 77 --at 1 --at 2 format1 format1 | diff expected -
	dmprof diff --json --process server,worker format1 format1 >found
	assert_equal "$(jq -c '[.old.pid, .new.pid]' found)" "[77,78]"
	assert_contains "$(dmprof diff --process 77,78 format1 format1)" "recorded in different ways"
	assert_refuses 2 '--at takes one value for both runs, or OLD,NEW, not "1,2,3"' \
		diff --at 1,2 --at 3 format1 format1
}

@test "a dump does not differ from itself" {
	run -0 --separate-stderr dmprof diff --json "$OLD" "$OLD"
	assert_equal "$(jq -c '[.total, .rows]' <<<"$output")" "[0,[]]"
	assert_contains "${stderr:?}" "choose two dumps with --at OLD,NEW"
}
