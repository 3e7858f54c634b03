#!/usr/bin/env bats
# Each span's peak, and the budgets that dmprof check holds it to.

load ../../common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -g -I"$SOURCE/src" -o peaks "$SOURCE/tests/cli/analysis/span_peaks.c"
	dmprof record -q -o run -- ./peaks
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp -a "$BATS_FILE_TMPDIR"/{peaks,run} .
}

# usage: budget SPANS-AS-JSON
budget() {
	echo "{\"spans\": $1}" >budget.json
}

@test "a span's peak is the most that any one of its name held above its start" {
	local dump
	dump=$(grep -l '^WAITS' run/*.heap | xargs grep -l ' turn$' | tail -n 1)
	assert_equal "$(dmprof phases --json "$dump" | jq -Sc '[.rows[] | {(.name): .peak_heap}] | add')" \
		"$(jq -Snc '{export: 3000000, outer: 5001000, "outer/export": 5000000, "outer/small": 300,
			loop: 9070000, "loop/task": 70500, "loop/task/step": 70500}')"
}

@test "a budget takes a name at any depth, or a path, in any process" {
	budget '{"export": 5000000, "outer/small": 299, "task": "1M", "worker": "6M"}'
	run -3 --separate-stderr dmprof check --json budget.json run
	assert_equal "$(jq -c '[.rows[] | [.budget, .context, .used, .passed]]' <<<"$output")" \
		'[["span","outer/export",5000000,true],["span","outer/small",300,false],["span","loop/task",70500,true],["span","worker",7000000,false]]'
	budget '{"export": "5M"}'
	dmprof check budget.json run
}

@test "a broken budget gives a command that names the line" {
	local name
	for name in export outer; do
		budget "{\"$name\": \"1M\"}"
		run -3 dmprof check budget.json run
		assert_contains "$output" "$name is 3.8 MiB over its limit."
		assert_contains "$(eval "$(sed -n 's/^ *next: //p' <<<"$output")")" span_peaks.c:14
	done
}

@test "a name that the run lacks, a percentage, and a run without peaks are errors" {
	budget '{"exprot": "1G"}'
	run -1 dmprof check budget.json run
	assert_contains "$output" 'budget.json:1: no span or task "exprot" ended in this run'
	budget '{"export": "5%"}'
	run -1 dmprof check budget.json run
	assert_contains "$output" 'expected a size'
	budget '{"export": "1G"}'
	run -1 dmprof check budget.json "$SOURCE/tests/fixtures/released/1/run"
	assert_contains "$output" 'did not measure the peaks of spans'
}

@test "a process that was killed passes no budget of a span" {
	run -137 dmprof record -q -o killed -- ./peaks die
	budget '{"export": "1G"}'
	run -1 dmprof check budget.json killed
	assert_contains "$output" '"export" cannot be judged'
	assert_contains "$(dmprof check --allow-incomplete budget.json killed)" unsure
}

@test "a span counts that is open at the exit or at a crash, and one in a pause cannot be judged" {
	budget '{"export": "5M"}'
	dmprof record -q -o exited -- ./peaks exit
	run -3 dmprof check budget.json exited
	run -134 prlimit --core=0 dmprof record -q -o crashed -- ./peaks abort
	run -3 dmprof check --allow-incomplete budget.json crashed
	dmprof record -q -o paused -- ./peaks pause
	run -1 dmprof check budget.json paused
	assert_contains "$output" 'while recording was paused'
}
