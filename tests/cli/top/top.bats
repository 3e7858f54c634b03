#!/usr/bin/env bats
# What dmprof top shows of a recording, and what its keys do.

load ../../common
load common

setup_file() {
	build_service
	record_steady
}

STEADY=$BATS_FILE_TMPDIR/steady

@test "the first screen has summary's total and rows, and names the leak's line" {
	start_top "$STEADY"
	assert_matches_summary resident --by caller "$STEADY"
	local headline line
	headline=$(dmprof summary --brief --at last "$STEADY" | head -n 1)
	[[ $headline =~ ^([^:]*):\ (.*\ resident).*(;\ dmprof\ adds.*) ]]
	sees "^${BASH_REMATCH[1]} exited"
	sees "^${BASH_REMATCH[2]}, growing .*${BASH_REMATCH[3]}"
	line=$(grep -n 'The line that leaks' "$SOURCE/tests/cli/top/service.c" | cut -d: -f1)
	sees "^Rising most: keep \(service.c:$line\), growing \+128.. KiB/s"
	sees '^ +[0-9.]+ MiB .*█$'
	press q
	sees '^status 0'
}

has_verdicts() {
	diff <(table | awk -F'|' '$2 { print $3, $2 }' | sort) expected
}

@test "its verdicts are those of growth" {
	start_top --by function "$STEADY"
	dmprof growth --json "$STEADY" | jq -r '.rows[] | select(.resident > 0) | "\(.name) \(.verdict)"' |
		grep -Ff <(summary_rows resident --by function "$STEADY" | sed 's/.*|//; s/$/ /') | sort >expected
	grep -x 'keep growing' expected
	grep -x 'load_table flat' expected
	eventually has_verdicts
}

@test "the caller of a rising row is the one that leaks, though start-up added more" {
	record_orders run "load $BATS_FILE_TMPDIR/library.so" warm step step step step step step step step step step
	dmprof growth --json --own 'service\.c' run >found
	assert_equal "$(jq -r '.rows[] | select(.name == "library_step") | "\(.verdict) \(.caller)"' found)" 'growing main'
	start_top --by function --own service.c run
	sees ' growing +library_step +main \(service.c:'
}

@test "keys and options change the dimension, the value and the dump" {
	start_top --by kind --value virtual "$STEADY"
	assert_matches_summary virtual --by kind "$STEADY"
	press d m Enter
	assert_matches_summary virtual --by module "$STEADY"
	press v a Enter
	assert_matches_summary allocated --by module "$STEADY"
	press v a Enter
	assert_matches_summary allocations --by module "$STEADY"
	press v b Enter d Home Down Enter
	assert_matches_summary blocks --by component "$STEADY"
	press v r Enter '<' '<' '<'
	sees 'held at dump'
	local last
	last=$(dmprof summary --json --at last "$STEADY" | jq -r .dump | sed 's/.*\.0*\([0-9]*\)\.heap/\1/')
	sees "held at dump $((last - 3)) of $last"
	assert_matches_summary resident --by component --at $((last - 3)) "$STEADY"
	press Space
	assert_matches_summary resident --by component "$STEADY"
	press q
	sees '^status 0'
	type_line "dmprof top --at 2 --by kind $STEADY"
	assert_matches_summary resident --by kind --at 2 "$STEADY"
}

@test "temporary allocations are a count, as in summary" {
	record_orders run step "load $BATS_FILE_TMPDIR/library.so" scratch
	start_top --by module --value temporary run
	sees '^ +17 .* service'
	assert_matches_summary temporary --by module run
	shows ' COUNT '
}

starts_with() {
	[ "$(table | head -n $# | cut -d'|' -f3 | xargs)" = "$*" ]
}

@test "rows sort by size, rate and name, either way" {
	start_top "$STEADY"
	eventually starts_with load_table
	press s
	eventually starts_with keep library_step
	press s r
	summary_rows resident --by caller "$STEADY" | LC_ALL=C sort -r -t'|' -k2 >expected
	eventually has_rows expected
}

@test "a row opens into its functions, their stacks, and a stack's frames" {
	start_top --by kind "$STEADY"
	eventually starts_with heap
	press Enter
	sees '^In kind heap: '
	eventually starts_with load_table keep library_step
	press Down Enter
	sees '^In kind heap > function keep: 1.5 MiB, growing \+128.0 KiB/s'
	sees '1.1 MiB +\+96.0 KiB/s +growing +keep \(service.c:[0-9]+\) < route_upload \(service.c:[0-9]+\)'
	sees '384.0 KiB +\+32.0 KiB/s +growing +keep \(service.c:[0-9]+\) < route_login '
	press Down Enter
	sees '^A stack with 384.0 KiB resident'
	assert_equal "$(screen | awk '/service.c:[0-9]/ { print $1 }' | xargs)" 'keep route_login main'
	press Left Left Left
	assert_matches_summary resident --by kind "$STEADY"
}

@test "users' text stays text, and wide characters keep the columns in line" {
	cp -R "$STEADY" run
	rm -f run/*.symbols*
	sed -i 's/^\(CommandLine\|Title\): .*/\1: a\\x1b]2;taken\\x07b\\x0ac\\xff/' run/*.heap
	sed -i 's|^\(module .* \)/.*library.so$|\1/図書館\\x1b[31m.so|' run/*.names
	start_top --by module run
	sees 'exited  a\\x1b]2;taken\\x07b\\x0ac\\xff'
	sees '  図書館\\x1b\[31m.so  '
	assert_lacks "$(in_tmux display-message -p '#{pane_title}')" taken
	sed -i 's/^Title: .*/Title: 図書館図書館図書館図書館図書館図書館図書館図書館図書館図書館図書館図書館/' run/*.heap
	press q
	sees '^status 0'
	type_line 'dmprof top run'
	sees 'exited  図書館.*\.\.\. +dump [0-9]+, 12.0 s in$'
	assert_equal "$(screen | head -n 1 | wc -L)" 99
	press q
	sees '^status 0'
	type_line 'LC_ALL=C dmprof top run'
	sees 'exited  \\xe5\\x9b\\xb3'
	sees '^ +[0-9.]+ MiB .*#$'
}

@test "what cannot be shown is an error, on a terminal that is as it was" {
	run -1 dmprof top "$STEADY"
	assert_contains "$output" 'top needs a terminal'
	run -2 dmprof top --by colour "$STEADY"
	open_terminal 200 30
	type_line "dmprof top nowhere; dmprof top --process 1 $STEADY; TERM=dumb dmprof top $STEADY"
	sees 'cannot draw on a terminal of type "dumb"'
	cp -R "$SOURCE/tests/fixtures/chromium" .
	chmod -R u+w chromium
	type_line "dmprof top --value private chromium; dmprof top 2147483647; echo \"status \$?\""
	sees 'status 1$'
	shows 'dmprof: nowhere: No such file or directory'
	shows 'no process "1"; there is service'
	shows 'cannot draw on a terminal of type "dumb"'
	shows 'does not say which pages are shared'
	shows 'process 2147483647: there is no such process'
}
