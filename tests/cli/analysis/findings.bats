#!/usr/bin/env bats
# The text, the JSON, the page and top give the same findings and verdicts, on runs of many sorts.

load ../../common
load ../top/common

setup_file() {
	local name
	build_service
	for name in beyond_rss leaks private_allocator workers; do
		cc -g -I"$SOURCE/src" -o $name "$SOURCE/tests/cli/analysis/$name.c"
	done
}

# usage: record [OPTION...] PROGRAM ARGUMENT
record() {
	run dmprof record -q -o run "${@:1:$#-2}" -- "$BATS_FILE_TMPDIR/${*: -2:1}" "${*: -1}"
	[ "$status" -ne 77 ] || skip "the kernel does not allow it"
	assert_equal "$status" 0
}

# Succeeds if stdin has the text and each next step of every finding in a file, however it is wrapped.
# usage: says FINDINGS-FILE
says() {
	jq -Rrse --slurpfile findings "$1" 'gsub("\\s"; "") as $all
		| [$findings[0][] | .text, .next[] | select(gsub("\\s"; "") as $part | $all | contains($part) | not)]
		| if length > 0 then "missing: \(.)\n" | halt_error else empty, true end' >/dev/null
}

screen_says() {
	screen | says "$1"
}

# Each row that top shows has the verdict that growth gives it.
has_verdicts() {
	table | awk -F'|' '$2 { print $3, $2 }' >shown
	[ -s shown ] && ! grep -vxFf verdicts shown
}

# Leaves summary's findings in "now", and those of them that need a series in "trends".
# usage: assert_commands_agree OPTION...
assert_commands_agree() {
	dmprof summary --json "$@" run >summary.json 2>summary.stderr
	jq .findings summary.json >now
	dmprof summary "$@" run >text
	says now <text
	dmprof summary --brief "$@" run >text
	says now <text

	echo '[]' >trends
	: >verdicts
	if ! dmprof growth --json "$@" run >growth.json 2>refusal; then
		grep -q 'too few dumps' refusal
		return
	fi
	jq .findings growth.json >all
	jq 'map(select(.topic == "grows" or .topic == "largest"))' all >trends
	assert_equal "$(jq -sc '.[0] - .[1]' trends now)" '[]'
	jq -r '.rows[] | "\(.name) \(.verdict)"' growth.json >verdicts
	dmprof growth --by function --top 0 "$@" run >text
	says all <text
	local name verdict
	while read -r name verdict; do
		grep "^$verdict " text | grep -qF "  $name"
	done <verdicts
}

# The page gives a dump's coverage as that dump's caveats, and all else as findings.
# usage: assert_page_agrees OPTION...
assert_page_agrees() {
	dmprof report -o page.html "$@" run
	report_data page.html >page.data
	grep -am 1 '^{"head"' page.data | jq .head >head.json
	diff <(jq -S '.findings | map(del(.evidence)) | sort' head.json) \
		<(jq -Ss --slurpfile head head.json '($head[0] | .dumps[.peak].caveats) as $caveats
			| add | map(select(.text as $text | any($caveats[]; startswith($text)) | not)) | sort' now)
}

# usage: assert_top_agrees OPTION...
assert_top_agrees() {
	open_terminal 99 120
	type_line "dmprof top --at peak --by function $* run"
	sees ' VERDICT '
	[ ! -s verdicts ] || eventually has_verdicts
	press w
	sees 'arnings (and|or) findings'
	cp now both
	eventually screen_says both
	# It has nothing else, besides what summary puts on stderr.
	assert_equal "$(screen | sed '1,2d; $d' | awk -v RS= 'END { print NR }')" \
		$(($(jq length both) + $(grep -c '^dmprof: warning: ' summary.stderr || true)))
}

# The run has a finding of this topic whose text matches, and every output agrees on all of them.
# usage: assert_agree TOPIC REGEX [OPTION...]
assert_agree() {
	assert_commands_agree "${@:3}"
	jq -es --arg topic "$1" --arg text "$2" 'add | debug | any(.topic == $topic and (.text | test($text)))' now trends
	assert_page_agrees "${@:3}"
	assert_top_agrees "${@:3}"
	local command
	while read -r command; do
		eval "$command" >/dev/null
	done < <(jq -r '.[].next[] | select(startswith("dmprof "))' both)
}

@test "pages that were given back with MADV_FREE are no leak, and no line is blamed for them" {
	record beyond_rss lazy
	assert_agree hidden 'given back with MADV_FREE. It is not a leak'
	assert_equal "$(jq -c 'map(select(.function or .topic == "grows"))' both)" '[]'
	assert_equal "$(jq -r '.findings[] | select(.text | contains("MADV_FREE")).topic' growth.json)" hidden
}

@test "a leak of mappings" {
	record beyond_rss plain
	assert_agree grows '^leak_plainly at beyond_rss.c:[0-9]+ '
	jq -e '.[0] | .function == "leak_plainly" and (.source | test("/beyond_rss.c:[0-9]+$"))' trends
}

@test "a leak of open files" {
	record beyond_rss memfds
	assert_agree grows 'memfd:upload'
}

@test "a leak of address space" {
	record beyond_rss tables
	assert_agree hidden 'belongs to leak_reservations'
}

@test "a file that is mapped three times" {
	record beyond_rss thrice
	assert_agree hidden 'mapped more than once'
}

@test "a leak of slack" {
	record leaks slack
	assert_agree grows '^pin_pages .* mostly heap-slack'
}

@test "fragmentation and free pages, in a run of the first release" {
	cp -R "$SOURCE/tests/fixtures/format1" run
	chmod -R u+w run
	assert_agree fragmented 'Session::open account for 24.0 MiB'
	jq -e 'any(.topic == "free" and .bytes == 16777216)' now
}

@test "a sampled run" {
	record --sample 64K leaks slack
	assert_agree unseen 'were sampled'
}

@test "an allocator of the program's own" {
	record private_allocator reserved
	assert_agree unseen '^reserve only mapped'
}

@test "workers that copy inherited pages" {
	record workers copy
	assert_agree copied load_table --process all
}

@test "lost blocks, in leaks too" {
	dmprof record -q --leaks -o run -- "$BUILD/tests/runtime/programs/lost" shapes >/dev/null
	assert_agree lost 'found 3.2 MiB lost.* lose_sizes'
	dmprof leaks --json run | jq .findings >scan
	diff scan <(jq 'map(select(.topic == "lost"))' now)
	dmprof leaks run | says scan
}

@test "a process that was killed" {
	printf '%s\n' step step | dmprof record -q --interval 0 -o run -- "$BATS_FILE_TMPDIR/service" >/dev/null
	sed -i 's/^Ending: .*/Ending: running/' run/*.status
	assert_agree ended 'was killed'
}

@test "more than 500 dumps" {
	# shellcheck disable=SC2046 # One word for each step.
	record_orders run $(yes step | head -n 600)
	assert_agree grows '^route_upload at service.c:[0-9]+, through keep at service.c:[0-9]+, keeps growing, at \+96.0 KiB/s'
	assert_between "$(jq '.times | length' growth.json)" 250 502
}

@test "the check itself fails for a finding that an output lacks" {
	echo '[{"text": "a b", "next": ["c"]}]' >one
	says one <<<$'a\n b. c'
	run ! says one <<<'a b'
}
