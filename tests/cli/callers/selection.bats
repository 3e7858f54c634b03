#!/usr/bin/env bats
# --focus, --ignore, --hide, --where and --by stack.

load ../../common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -g -o helpers "$SOURCE/tests/cli/callers/helpers.c"
	cc -g -O2 -I/usr/include/libxml2 -o leaks "$SOURCE/tests/cli/callers/leaks.c" -lssl -lxml2 -lsqlite3
	dmprof record -q --leaks --interval 0.1 -o run -- ./helpers
	dmprof record -q --interval 0 -o libraries -- ./leaks 5
	export RUN=$PWD/run LIBRARIES=$PWD/libraries
}

# Prints the names of the rows that are not in brackets.
names() {
	jq -r '[.rows[].name | select(startswith("[") | not)] | join(" ")'
}

# usage: pprof_total FILE [OPTION...]
pprof_total() {
	go tool pprof -top -unit=B -nodefraction=0 -sample_index=resident "${@:2}" "$1" 2>/dev/null |
		sed -n 's/^Showing nodes accounting for \([0-9]*\).*/\1/p'
}

@test "--focus and --ignore give the totals that pprof gives on the export" {
	dmprof export pprof -o all.pb.gz "$LIBRARIES"
	local options choices=(--focus=find_user --ignore=find_user '--focus=^(xml|SSL_)'
		'--focus=leaks\.c$' --focus=libsqlite --ignore=libcrypto '--focus=^leaks$'
		'--focus=heap-free|\[stack' '--focus=(?i)MAIN --ignore=read_feed|libssl')
	for choice in "${choices[@]}"; do
		read -ra options <<<"$choice"
		dmprof summary --json "${options[@]}" "$LIBRARIES" >out.json
		total=$(jq .total out.json)
		assert_equal "$choice $total" "$choice $(pprof_total all.pb.gz "${options[@]}")"
		assert_between "$total" 1 $(($(pprof_total all.pb.gz) - 1))
		assert_equal "$(jq '[.rows[].resident] | add' out.json)" "$total"
		assert_equal "$(dmprof export folded "${options[@]}" "$LIBRARIES" | awk '{ sum += $NF } END { print sum }')" "$total"
	done
}

@test "each command counts only what is selected, and says so" {
	assert_equal "$(dmprof churn --json --focus handle_login "$RUN" | jq .allocations)" 400
	assert_between "$(dmprof leaks --json --focus handle_login "$RUN" | jq .lost)" 19900000 20000000
	assert_equal "$(dmprof diff --json --value virtual --at first,last --where kind=heap --focus handle_order "$RUN" "$RUN" |
		jq '.total - .rows[0].virtual, .new.total')" $'0\n40000000'
	assert_equal "$(dmprof growth --json --ignore handle_order "$RUN" |
		jq -r '[.findings[] | select(.topic == "grows").function] | join(" ")')" handle_login
	for command in summary growth churn leaks; do
		dmprof "$command" --ignore handle_order "$RUN" >out
		assert_contains "$(cat out)" "selected by --ignore 'handle_order'"
	done
}

@test "--hide gives the memory to the callers, and keeps the total" {
	dmprof summary --json --at last --by function --where kind=heap "$RUN" >before.json
	dmprof summary --json --at last --by function --where kind=heap --hide 'fetch_rows|run_query' "$RUN" >after.json
	assert_equal "$(names <before.json)" fetch_rows
	assert_equal "$(names <after.json)" "handle_order load_table handle_login"
	assert_equal "$(jq .total after.json)" "$(jq .total before.json)"
	dmprof export folded --hide run_query "$RUN" | grep 'main;handle_login;fetch_rows'
}

@test "--where takes any of the names of one dimension, and all of its dimensions" {
	assert_equal "$(dmprof summary --json --where kind=heap --where kind=stack "$RUN" | names)" "heap stack"
	assert_equal "$(dmprof summary --json --by caller --where component=sqlite --where kind=heap "$LIBRARIES" |
		jq -r '.rows[0].name')" find_user
	assert_equal "$(dmprof export folded --where component=sqlite "$LIBRARIES")" \
		"$(dmprof export folded -c sqlite "$LIBRARIES")"
	assert_between "$(dmprof summary --json --value virtual --where 'holder=table' --where kind=heap "$RUN" | jq .total)" \
		30000000 30000000
}

@test "--by stack is a tree from the owner out to main" {
	local path='[.rows[0] | recurse(.rows[0]? // empty) | .name] | join(" ")'
	local expected="fetch_rows run_query handle_order main"
	assert_equal "$(dmprof summary --json --at last --by stack "$RUN" | jq -r "$path")" "$expected"
	assert_equal "$(dmprof summary --json --at last --by kind,stack "$RUN" | jq -r "$path")" "heap $expected"
	for command in growth leaks; do
		assert_equal "$(dmprof "$command" --json --by stack "$RUN" | jq -r "$path")" "$expected"
	done
	assert_equal "$(dmprof diff --json --by stack --at first,last "$RUN" "$RUN" | jq -r "$path")" "$expected"
	assert_equal "$(dmprof churn --json --by stack "$RUN" |
		jq '.rows[0].rows[0].rows[] | select(.name == "handle_ping").allocations')" 400
}

@test "a table for people leads with the user's code, and JSON with the owner" {
	dmprof churn "$LIBRARIES" | grep '%  find_user$'
	assert_lacks "$(dmprof churn --json "$LIBRARIES" | jq -r '.rows[0].name')" find_user
}

@test "bad selections are refused" {
	for option in --focus --ignore --hide; do
		run -2 dmprof summary "$option" 'a(' "$RUN"
		assert_contains "$output" "$option: bad pattern \"a(\""
	done
	run -2 dmprof growth --where heap "$RUN"
	assert_contains "$output" '--where takes DIM=NAME'
	run -2 dmprof top --where sort=heap "$RUN"
	assert_contains "$output" '--where: no dimension "sort"'
	run -2 dmprof summary --where stack=main "$RUN"
	assert_contains "$output" 'choose stacks with --focus'
	run -2 dmprof summary --by stack,kind "$RUN"
	assert_contains "$output" 'stack must be the last dimension'
	run -2 dmprof export svg --value time --focus main "$RUN"
	assert_contains "$output" 'do not go with --value time'
}
