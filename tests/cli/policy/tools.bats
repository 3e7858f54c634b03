#!/usr/bin/env bats
# dmprof policy lint and explain.
# shellcheck disable=SC2016 # Rules' names hold $1.

load ../../common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	g++ -g -O0 -pthread -o shop "$SOURCE/tests/cli/policy/shop.cpp"
	dmprof record -q --interval 0 -o run -- ./shop >/dev/null
}

RUN=$BATS_FILE_TMPDIR/run

# The first rule is on line 2.
# usage: write_policy RULE...
write_policy() {
	{
		echo '{"version": "DMPROF_POLICY_1", "rules": ['
		printf '%s,\n' "$@" | sed '$s/,$//'
		echo ']}'
	} >p.json
}

@test "the shipped policies have no problems" {
	for label in l0 l1 l2; do
		run -0 dmprof policy lint "$label"
		assert_equal "$output" 'no problems'
	done
}

@test "lint names every problem, in order" {
	write_policy '{"name": "a", "function": "(", "module": "["}' \
		'{"name": "b", "function": "shop::.*"}' \
		'{"name": "c", "function": "shop::.*", "kind": "heap"}' \
		'{"name": "d", "stacktrace": "x|y"}' \
		'{"name": "e", "stacktrace": "(p|q) .*|z"}' \
		'{"name": "f-$2", "module": "(m)"}' \
		'{"name": "total"}' \
		'{"name": 1}' \
		'{"name": "g", "sharedwith": []}'
	run -3 dmprof policy lint p.json
	diff -u - <(echo "$output") <<-'END'
		p.json:2: rule "a": bad function pattern "(": missing closing parenthesis
		p.json:2: rule "a": bad module pattern "[": missing terminating ] for character class
		p.json:4: rule "c": it never matches, as rule "b" on line 3 takes all that it would
		p.json:5: rule "d": in stacktrace, a|b takes any stack that starts with a; write (a|b) or a.*|b
		p.json:7: rule "f-$2": the module pattern has no group 2
		p.json:8: rule "total": reports use this name; choose another
		p.json:9: "name" must be a string
		p.json:10: rule "g": it never matches, as dumps hold no page frames for sharedwith
		8 problems
	END
}

@test "lint reads text policies to their end" {
	printf '%s\n' 'heap profile policy: POLICY_DEEP_2' 'a malloc (' 'b heap .*' 'c malloc .*' \
		'd mmap .*x.*' 'e malloc .*x.*' >p.txt
	run -3 dmprof policy lint p.txt
	assert_equal "$(cut -d: -f2 <<<"$output" | xargs)" '2 3 6 3 problems'
}

@test "a file that is no policy is bad input, and a bad command line is usage" {
	echo '{"version":' >p.json
	run -1 --separate-stderr dmprof policy lint p.json
	assert_equal "$output" ''
	run -2 dmprof policy
	run -2 dmprof policy explain l1
	for tool in '' suggest lint explain; do
		run -0 dmprof policy $tool --help
		assert_contains "$output" Example:
	done
}

@test "with a run, idle rules and leftovers are notes" {
	write_policy '{"name": "prices", "function": "shop::fill_prices"}' \
		'{"name": "never", "function": "absent"}' \
		'{"name": "items", "function": "shop::fill_items"}'
	run -0 dmprof policy lint p.json "$RUN"
	assert_equal "${lines[0]}" 'p.json:3: note: rule "never" takes nothing in this run'
	assert_contains "${lines[1]}" 'p.json:4: note: 8.'
	assert_contains "${lines[1]}" 'matches no rule;'
	assert_contains "${lines[2]}" 'MiB  shop::fill_names < '
}

@test "what only the catch-all takes is left over" {
	write_policy '{"name": "shop", "function": "shop::fill_(items|names)"}' '{"name": "rest"}'
	run -0 dmprof policy lint p.json "$RUN"
	assert_contains "${lines[0]}" 'matches no rule but "rest"'
	assert_contains "${lines[1]}" '8.0 MiB  shop::fill_prices < '
}

@test "explain gives the rule, the bytes, each key and its frame" {
	write_policy '{"name": "never", "function": "absent"}' \
		'{"name": "shop-$1", "kind": "heap", "any-function": "shop::fill_(prices)"}' \
		'{"name": "code", "kind": "heap", "source": ".*\\.cpp"}'
	run -0 dmprof policy explain p.json "$RUN" shop::fill_prices
	assert_equal "${lines[0]}" '8.0 MiB in 1 stack is shop-prices, by the rule at p.json:3'
	assert_contains "$output" $'  kind heap\n    matches heap\n'
	assert_contains "$output" $'  any-function shop::fill_(prices)\n    matches shop::fill_prices\n'
	grep -E '^    \* shop::fill_prices  .*shop.cpp:[0-9]+  \(owner\)  <- any-function$' <<<"$output"
	assert_contains "$output" 'Later rules that match it too: code (line 4)'
	assert_contains "$output" 'in 1 stack is [heap-slack], as no rule matches'
}

@test "explain follows a caller into each rule, and marks a stack pattern's frame" {
	printf '%s\n' 'items .*fill_items .*' 'rest .*' >p.txt
	run -0 dmprof policy explain p.txt "$RUN" main
	assert_contains "$output" 'is items, by the rule at p.txt:1'
	assert_contains "$output" 'is rest, by the rule at p.txt:2'
	assert_contains "$(grep -- '<- stacktrace' <<<"$output")" shop::fill_items
}

@test "explain offers the nearest names" {
	run -1 dmprof policy explain l1 "$RUN" fill_prizes
	assert_contains "$output" 'no stack has a function "fill_prizes"; the nearest names are shop::fill_prices'
	run -1 dmprof policy explain l1 "$RUN" zzzzzzzz
	assert_contains "$output" 'see dmprof summary --by function'
}
