#!/usr/bin/env bats
# The caller dimensions, on a program that leaks through OpenSSL, libxml2 and SQLite.

load ../../common
load ../fixtures
unset DMPROF_POLICY_DIR

PROGRAM=$SOURCE/tests/cli/callers/leaks.c

# usage: build SOURCE-FILE
build() {
	cc -g -I/usr/include/libxml2 -o leaks "$1" -lssl -lxml2 -lsqlite3
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build "$PROGRAM"
	dmprof record -q --interval 0.05 -o run -- ./leaks 50
	dmprof record -q --interval 0 -o short -- ./leaks 5
	export RUN=$PWD/run SHORT=$PWD/short
}

# usage: line_of TEXT
line_of() {
	grep -n "$1" "$PROGRAM" | cut -d: -f1
}

# Prints the names of the first three rows that are not in brackets, sorted, on one line.
top_three() {
	jq -r '[.rows[].name | select(startswith("[") | not)][:3] | sort | join(" ")'
}

@test "summary's first screen names the user's functions and lines" {
	screen=$(dmprof summary "$RUN" | head -n 12)
	assert_contains "$screen" "open_connection (leaks.c:$(line_of 'OpenSSL leak'))"
	assert_contains "$screen" "read_feed (leaks.c:$(line_of 'libxml2 leak'))"
	assert_contains "$screen" "find_user (leaks.c:$(line_of 'SQLite leak'))"
}

@test "the caller is the user's function, while the owner stays the library's" {
	assert_equal "$(dmprof summary --json --by caller "$RUN" | top_three)" \
		"find_user open_connection read_feed"
	assert_equal "$(dmprof summary --json --by caller,component "$RUN" |
		jq -r '.rows[] | select(.name == "open_connection") | .rows[0].name')" openssl
	assert_contains "$(dmprof growth --json --by caller-source "$RUN" | top_three)" \
		"$PROGRAM:$(line_of 'libxml2 leak')"
}

@test "growth, diff and check show each row's main caller" {
	local callers='[.rows[] | select(.name | test("^(openssl|libxml2|sqlite)$")) | .caller] | sort | join(" ")'
	assert_equal "$(dmprof growth --json --by component "$RUN" | jq -r "$callers")" \
		"find_user open_connection read_feed"
	assert_equal "$(dmprof diff --json --by component "$RUN" "$SHORT" | jq -r "$callers")" \
		"find_user open_connection read_feed"
	dmprof growth --by function "$RUN" | grep 'SSL_SESSION_new  *open_connection$'
	dmprof diff --by function "$SHORT" "$RUN" | grep 'SSL_SESSION_new  *open_connection$'

	echo '{"limits": {"openssl": "1M"}}' >budget.json
	run -3 dmprof check budget.json "$RUN"
	grep 'SSL_SESSION_new  *open_connection$' <<<"$output"
	run -3 dmprof check --json budget.json "$RUN"
	assert_equal "$(jq -r '.rows[0].functions[0].caller' <<<"$output")" open_connection
}

@test "--own replaces the lists, and the owner stands in where nothing matches" {
	assert_equal "$(dmprof summary --json --by caller --own '^libssl' "$RUN" |
		jq -r '[.rows[].name | select(startswith("[") | not)][0]')" SSL_SESSION_new
	assert_equal "$(dmprof summary --json --by caller --own 'leaks\.c$' "$RUN" | top_three)" \
		"find_user open_connection read_feed"
	assert_equal "$(dmprof summary --json --by caller --own nowhere "$RUN" | jq .rows)" \
		"$(dmprof summary --json --by function "$RUN" | jq .rows)"
	assert_never_prints "YOUR CODE" dmprof summary --own nowhere "$RUN"
	run -2 dmprof summary --own 'a)(b' "$RUN"
	assert_contains "$output" '--own: bad pattern "a)(b"'
}

@test "a policy can match the caller and its source" {
	cat >mine.json <<-'END'
		{"version": "DMPROF_POLICY_1", "rules": [
			{"name": "feeds", "caller": "read_feed"},
			{"name": "from-$1", "caller-source": ".*/(\\w+)\\.c", "module": "libsqlite.*"}]}
	END
	run -0 dmprof summary --json --by component,caller -p mine.json "$RUN"
	assert_equal "$(jq -c '[.rows[] | select(.name | test("^f")) | [.name, .rows[0].name]] | sort' \
		<<<"$output")" '[["feeds","read_feed"],["from-leaks","find_user"]]'
}

@test "diff follows a caller's line that an edit has moved" {
	{ echo && echo && cat "$PROGRAM"; } >leaks.c
	build leaks.c
	dmprof record -q --interval 0 -o new -- ./leaks 50
	run -0 dmprof diff --json --by caller-source "$SHORT" new
	assert_contains "$(top_three <<<"$output")" "leaks.c:$(($(line_of 'OpenSSL leak') + 2))"
	assert_lacks "$output" "$PROGRAM"
}

@test "a thread's stack has its creator as the caller, and no owner" {
	stack_row() {
		dmprof summary --json --process 77 --by "kind,$1" format1 |
			jq -c '.rows[] | select(.name == "stack") | [.rows[].name] | sort'
	}
	sed -i 's/^\(stack 8388608 524288 0 0\) 0 /\1 9 /' format1/server.77.*.heap
	echo '9 mmap 0x401050' >>format1/server.77.0001.buckets
	assert_equal "$(stack_row caller)" '["[stack]","main"]'
	assert_equal "$(stack_row function)" '["[stack]"]'
	assert_equal "$(stack_row component)" '["[stack]"]'
	assert_equal "$(stack_row thread)" '["io thread","main"]'
}
