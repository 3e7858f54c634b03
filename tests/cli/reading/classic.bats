#!/usr/bin/env bats
# csv, json, list, expand, pprof and stacktrace on the small runs.

load ../../common
load ../fixtures

# Writes a POLICY_DEEP_3 file. Each rule is NAME:ALLOCATOR:PATTERN.
# usage: write_policy FILE COLUMN[,COLUMN] RULE...
write_policy() {
	jq -n --arg columns "$2" '{version: "POLICY_DEEP_3", components: ($columns | split(",")),
		rules: [$ARGS.positional[] | capture("(?<name>[^:]*):(?<allocator>[^:]*):(?<stacktrace>.*)")]}' \
		--args -- "${@:3}" >"$1"
}

@test "csv applies every policy, with every reserved component" {
	assert_prints chromium.csv csv chromium/app.01234.0001.heap
}

@test "csv of a dmprof run feeds classic policies the rows, and others the ledger" {
	assert_prints format1.csv csv -p ledger,classic format1
}

@test "json" {
	assert_prints chromium.json json -p text chromium
}

@test "list shows the named dump alone" {
	assert_prints chromium.list list -p classic chromium/app.01234.0002.heap
}

@test "expand prints DEPTH + 1 frames" {
	assert_prints chromium.expand expand chromium text tc-parser 1
}

@test "pprof prints 1 for a count that is negative, or 0 with bytes" {
	assert_prints chromium.pprof pprof chromium classic
}

@test "pprof of the ledger gives each kind without a stack a frame" {
	assert_prints format1.pprof pprof format1 ledger
}

@test "stacktrace" {
	assert_prints chromium.stacktrace stacktrace chromium
}

@test "a series starts at the named dump, and so does its time" {
	assert_equal "$(dmprof csv -p text chromium/app.01234.0002.heap | column_of second)" 0.00000
}

@test "a dump with no time of its own has its file's" {
	touch -d @1345000080.25 chromium/app.01234.0001.heap
	assert_equal "$(dmprof csv -p text chromium | column_of second)" "0.00000 10.25000"
}

@test "expand orders equal sizes by text" {
	write_policy all.json tc-all 'tc-all:malloc:.*'
	assert_equal "$(dmprof expand chromium all.json tc-all 0 | awk '{ print $2 }' | xargs)" \
		"Parser::grow Cache::insert Parser::parse ??"
}

@test "expand names what has no stack" {
	assert_equal "$(dmprof expand --at 1 chromium text no-bucket 3)" "    262144 [no-bucket] "
	assert_equal "$(dmprof expand chromium classic unhooked-stack 3)" "    262144 [stack] "
	assert_equal "$(dmprof expand format1 ledger '[heap-free]' 3)" "  16777216 [heap-free] "
	assert_equal "$(dmprof expand format1 ledger code 3)" "   4194304 server "
}

@test "expand of the ledger counts slack with its stack" {
	assert_equal "$(dmprof expand format1 ledger pinned 1)" "  25165824 operator new Session::open "
}

@test "pprof -c takes only the pieces of a row that are the component's" {
	assert_equal "$(dmprof pprof -c mmap-pictures chromium classic | head -n 1)" \
		"heap profile:      1:  1572864 [     1:  1572864] @ heapprofile"
}

@test "pprof of a dmprof run does not count blocks again as the allocator's" {
	# The allocator's 46 MiB hold 6 of blocks; dmprof has 2 and the program mapped 10.
	assert_contains "$(dmprof pprof format1 classic | head -n 1)" ": $((58 << 20)) ["
	assert_contains "$(dmprof pprof -c mmap-tcmalloc format1 classic)" ": $((40 << 20)) ["
}

@test "pprof --pipe is the same after eight spaces" {
	assert_equal "$(dmprof pprof --pipe chromium text)" "        $(dmprof pprof chromium text)"
}

@test "missing helpers count as 0, and undeclared names become last columns" {
	write_policy few.json tc-unused,total-exclude-profiler \
		'tc-z:malloc:Parser.*' 'tc-never:malloc:nothing' 'mmap-a:mmap:.*' 'tc-b:malloc:.*'
	run --separate-stderr dmprof csv -p few.json chromium
	assert_equal "${lines[0]}" tc-unused,total-exclude-profiler,tc-z,mmap-a,tc-b,no-bucket
	assert_equal "${lines[1]}" -5.25000,17.00000,3.00000,11.00000,2.00000,0.25000
}

@test "what no rule matches is unclassified, with one warning" {
	write_policy some.json no-bucket,tc-parser 'tc-parser:malloc:Parser.*'
	dmprof csv -p some.json chromium >found 2>warnings
	assert_equal "$(head -n 1 found)" no-bucket,tc-parser,unclassified
	assert_equal "$(column_of unclassified <found)" "13.00000 14.50000"
	assert_equal "$(cat warnings)" \
		"dmprof: warning: some.json: no rule matches some memory, which counts as unclassified"
}

@test "with no unhooked rule, unhooked-KIND is nonprofiled-KIND" {
	write_policy plain.json unhooked-anonymous 'rest:malloc:.*' 'rest:mmap:.*'
	assert_equal "$(dmprof csv -p plain.json chromium | column_of unhooked-anonymous)" \
		"1.00000 1.00000"
}

@test "CSV quotes where needed, and no name is a formula" {
	write_policy odd.json no-bucket '=1+1:malloc:Parser::grow.*' 'a,"b":malloc:Cache.*' \
		'@x:malloc:Parser.*' '-y:mmap:Image.*' '+z:mmap:.*' 'память:malloc:.*'
	assert_equal "$(dmprof csv -p odd.json chromium | head -n 1)" \
		"no-bucket,'=1+1,\"a,\"\"b\"\"\",'@x,'-y,'+z,память"
}

@test "the ledger's csv has the components of summary, and they add up to its total" {
	dmprof json -p ledger format1 | jq -S '.policies.ledger.snapshots[1]' >snapshot
	assert_equal "$(jq -S 'del(.second, .total, .dump_path, .dump_time)' snapshot)" \
		"$(dmprof summary --json --by component -p ledger format1 |
			jq -S '.rows | map({(.name): .resident}) | add')"
	assert_equal "$(jq .total snapshot)" $((64 << 20))
}

@test "estimates are pointed out on stderr" {
	assert_contains "$(dmprof csv -p ledger --process worker format1 2>&1 >/dev/null)" estimates
}

@test "an unknown component is an error that lists the known ones" {
	assert_refuses 1 "$DMPROF_POLICY_DIR/text.txt: no component \"tc-parse\"; there are \
mmap-rest, mmap-tcmalloc, tc-parser, tc-rest" expand chromium text tc-parse 1
	run -1 dmprof pprof -c pool-typo format1 ledger
	assert_contains "$output" "pool-nodes"
}

@test "a component with no bytes is not an error" {
	run -0 dmprof expand --at 1 chromium classic tc-nodes 1
	assert_equal "$output" ""
}

@test "an unknown label or a bad pattern is one line, and nothing on stdout" {
	write_policy bad.json tc-a 'tc-a:malloc:a(b'
	for policy in missing bad.json; do
		run -1 --separate-stderr dmprof csv -p "text,$policy" chromium
		assert_equal "$output" ""
		assert_equal "$(dmprof csv -p "text,$policy" chromium 2>&1 | wc -l)" 1
	done
	assert_contains "$(dmprof csv -p missing chromium 2>&1)" "classic, ledger, text"
	assert_contains "$(dmprof csv -p bad.json chromium 2>&1)" "bad.json:10: "
}

@test "a bad command line has status 2" {
	assert_refuses 2 'DEPTH is a whole number, not "x"' expand chromium text tc-rest x
	assert_refuses 2 'usage: dmprof pprof [OPTION...] DUMP POLICY' pprof chromium
}
