#!/usr/bin/env bats
# What the readers say about how each process of a folder ended.

load ../../common
load ../fixtures

MIB=$((1024 * 1024))

# usage: write_status PREFIX LINE...
write_status() {
	printf '%s\n' 'dmprof status 1' "${@:2}" 'Later: a key from a later version' end '   ' >"$1.status"
}

# usage: ending_of SUMMARY-ARGUMENT...
ending_of() {
	dmprof summary --json "$@" | jq -r .ending
}

# Runs dmprof, with both of its streams in $output as one line.
# usage: run_flat STATUS ARGUMENT...
run_flat() {
	run "-$1" dmprof "${@:2}"
	output=${output//$'\n'/ }
}

# usage: assert_check STATUS TOTAL-LIMIT ARGUMENT...
assert_check() {
	echo "{\"limits\": {\"total\": \"$2\"}}" >budget.json
	run_flat "$1" check -p ledger budget.json "${@:3}"
}

# Gives server.77 enough dumps for growth.
lengthen_run() {
	local number
	for number in 3 4 5 6 7; do
		sed "s/^Seconds: .*/Seconds: $number/" format1/server.77.0001.heap >format1/server.77.000$number.heap
	done
}

# usage: assert_every_reader_says TEXT
assert_every_reader_says() {
	local reader
	lengthen_run
	echo '{"limits": {"total": "1G"}}' >budget.json
	for reader in 'summary -p ledger' 'summary -p ledger --brief' 'summary --by kind' 'summary --json' \
		'diff format1/worker.78.0001.heap' 'diff --json format1/worker.78.0001.heap' growth 'growth --json' \
		phases 'phases --json' 'phases --jsonl' 'check -p ledger --allow-incomplete budget.json' \
		'check -p ledger --json --allow-incomplete budget.json' 'report -p ledger -o page.html' \
		'export -p ledger -o out '{folded,svg,pprof,perfetto} {csv,json,list}' -p ledger' stacktrace \
		'policy suggest'; do
		# shellcheck disable=SC2086 # They are several words.
		run_flat 0 $reader format1
		assert_contains "$output" "$1"
	done
	run_flat 0 diff format1 format1/worker.78.0001.heap
	assert_contains "$output" "$1"
	run_flat 0 expand format1 ledger sessions 1
	assert_contains "$output" "$1"
	run_flat 0 pprof format1 ledger
	assert_contains "$output" "$1"
}

@test "every reader names the signal" {
	write_status format1/server.77 'Ending: signal' 'Signal: 11'
	assert_every_reader_says "server.77 died of SIGSEGV"
	assert_equal "$(dmprof summary --json format1 | jq -c '[.ending, .signal]')" '["signal",11]'
	assert_check 0 1G format1
}

@test "every reader says that the process was killed" {
	write_status format1/server.77 'Ending: running'
	assert_every_reader_says "server.77 was killed"
}

@test "every reader says that recording stopped, and why" {
	write_status format1/server.77 'Ending: stopped' 'Cause: no space\x20left'
	assert_every_reader_says "recording stopped (no space left)"
}

@test "every reader says that the peak dump holds under 90% of the highest RSS" {
	write_status format1/server.77 'Ending: exit' "HighestRss: $((68 * MIB))"
	assert_equal "$(dmprof summary --json format1 | jq -c '[.highest_rss, .warnings]')" "[$((68 * MIB)),[]]"
	write_status format1/server.77 'Ending: exit' "HighestRss: $((69 * MIB))"
	assert_every_reader_says "holds 62.0 MiB, only 89% of its highest RSS of 69.0 MiB"
}

@test "the classic commands keep warnings off stdout" {
	dmprof csv -p ledger format1 >expected
	write_status format1/server.77 'Ending: running'
	dmprof csv -p ledger format1 | diff expected -
}

@test "a process runs while its status is locked" {
	write_status format1/server.77 'Ending: running'
	assert_equal "$(flock format1/server.77.status dmprof summary --json format1 | jq -r .ending)" running
	assert_equal "$(ending_of format1)" killed
}

@test "without the lock, it runs only if boot, pid and start time match a process that is no zombie" {
	# usage: ending_with PID BOOT-ID TICKS-LATER
	ending_with() {
		write_status format1/server.77 'Ending: running' "Pid: $1" "BootID: $2" \
			"StartTicks: $(($(sed 's/.*) //' "/proc/$1/stat" | cut -d ' ' -f 20) + $3))"
		ending_of format1
	}
	boot=$(</proc/sys/kernel/random/boot_id)
	assert_equal "$(ending_with $$ "$boot" 0) $(ending_with $$ "$boot" 1) $(ending_with $$ other 0)" \
		"running killed killed"

	perl -e '$| = 1; if ($child = fork) { print "$child\n"; sleep 60 }' >zombie 3>&- &
	until [ -s zombie ] && grep -q ') Z ' "/proc/$(<zombie)/stat"; do sleep 0.05; done
	ending=$(ending_with "$(<zombie)" "$boot" 0)
	kill $!
	assert_equal "$ending" killed
}

@test "a status that is cut anywhere means stopped" {
	write_status whole 'Ending: exit' 'HighestRss: 1234'
	for size in 0 9 16 22 29 42; do
		head -c $size whole.status >format1/server.77.status
		assert_equal "$(dmprof summary --json format1 | jq -c '[.ending, .cause, .highest_rss]')" '["stopped",null,null]'
	done
	head -c 4096 /dev/zero >>whole.status
	cp whole.status format1/server.77.status
	assert_equal "$(ending_of format1)" exit
}

@test "a status is read from a folder that was gzipped" {
	write_status format1/server.77 'Ending: signal' 'Signal: 6'
	gzip format1/*
	assert_equal "$(ending_of format1)" signal
}

@test "a damaged status is an error that names its line, and never lets a budget pass" {
	write_status format1/worker.78 'Ending: exit' 'HighestRss: 12q'
	assert_refuses 1 'format1/worker.78.status:3: expected a size, found "12q"' stacktrace --process 78 format1
	assert_check 1 1G format1
	assert_contains "$output" worker.78.status:3
	write_status format1/worker.78 'Ending: killed'
	assert_refuses 1 'format1/worker.78.status:2: expected running, exit, exec, signal or stopped, found "killed"' \
		stacktrace --process 78 format1
	rm format1/worker.78.status
	mkfifo format1/worker.78.status
	assert_refuses 1 'format1/worker.78.status: not a regular file, but a FIFO, a device or a socket' \
		stacktrace --process 78 format1
}

@test "without a status, only the last dump's reason tells, and check passes as it always did" {
	cp format1/server.77.0002.heap last
	for case in exit=exit exec=exec 'fatal\nSignal: 6=signal' sandbox=stopped fatal=null time=null signal=null; do
		sed "s/^Reason: .*/Reason: ${case%=*}/" last >format1/server.77.0002.heap
		assert_equal "$(dmprof summary --json format1 | jq -r '"\(.ending) \(.highest_rss)"')" "${case#*=} null"
		assert_check 0 1G format1
	done
	assert_equal "$(ending_of chromium)" null
}

@test "check holds the total of a killed process against its highest RSS" {
	write_status format1/server.77 'Ending: running' "HighestRss: $((190 * MIB))"
	assert_check 3 150M format1
	assert_contains "$output" "190.0 MiB  150.0 MiB  127%  total: limit, against the highest RSS"
	assert_check 0 190M format1
	write_status format1/server.77 'Ending: running' "HighestRss: $MIB"
	assert_check 3 61M format1
}

@test "check refuses a run or a base that stopped, unless that is allowed" {
	cp -R format1 whole
	write_status format1/server.77 'Ending: stopped' 'Cause: no room'
	assert_check 1 1G format1
	assert_contains "$output" "format1/server.77 ran on after its recording stopped (no room), so the run is incomplete"
	assert_check 1 1G format1/server.77.0001.heap
	assert_check 1 1G --base format1 whole
	assert_check 0 1G --allow-incomplete format1
	assert_check 3 1M --allow-incomplete format1
	assert_check 0 1G --process worker format1
	assert_contains "$output" "Another process, server.77, ran on after its recording stopped"
}

@test "a process with no dump is listed, is never chosen, and makes check refuse if it stopped" {
	write_status format1/child.5 'Ending: stopped' 'Cause: no access' 'CommandLine: child -x' "HighestRss: $((900 * MIB))"
	assert_equal "$(dmprof summary --json format1 | jq -c '[.process, .processes[2]]')" \
		'["server.77",{"process":"child.5","pid":5,"dumps":0,"peak":null,"command":"child -x","ending":"stopped","cause":"no access","highest_rss":943718400,"parent":null,"title":"child -x"}]'
	dmprof summary -p ledger format1 | grep -E '^ +- +0  stopped  child.5 +child -x$'
	dmprof summary -p ledger --keep format1
	assert_check 1 1G --process worker format1
	assert_check 0 1G --allow-incomplete format1

	message="child.5 has no dump to read; it ran on after its recording stopped (no access)"
	assert_refuses 1 "format1: $message" stacktrace --process child format1
	mkdir alone
	cp format1/child.5.status alone
	assert_refuses 1 "alone: $message" stacktrace alone

	write_status format1/child.5 'Ending: exec'
	assert_check 0 1G format1
}

@test "processes in uid-N subfolders belong to the folder, but links and other names do not" {
	mkdir format1/uid-33 format1/uid-x elsewhere
	mv format1/server.* format1/uid-33
	cp chromium/* elsewhere
	cp chromium/* format1/uid-x
	ln -s ../elsewhere format1/uid-34
	assert_equal "$(dmprof summary --json format1 | jq -c '[.dump, .processes[].process]')" \
		'["format1/uid-33/server.77.0002.heap","server.77","worker.78"]'
	cp format1/worker.* format1/uid-33
	assert_equal "$(dmprof summary --json --process uid-33/worker.78 format1 | jq -r .dump)" \
		format1/uid-33/worker.78.0001.heap
}

@test "a subfolder that cannot be read is a warning, and check refuses" {
	local unprivileged=()
	[ "$(id -u)" -ne 0 ] || unprivileged=(setpriv "--bounding-set=-dac_override,-dac_read_search")
	mkdir -m 0 format1/uid-33
	"${unprivileged[@]}" test ! -r format1/uid-33 || skip "every folder is readable here"
	echo '{"limits": {"total": "1G"}}' >budget.json
	run -0 "${unprivileged[@]}" dmprof stacktrace format1
	assert_contains "$output" "cannot be read (format1/uid-33/: Permission denied)"
	run -1 "${unprivileged[@]}" dmprof check -p ledger budget.json format1
	assert_contains "$output" "format1/uid-33/: Permission denied, so the run is incomplete"
	run -0 "${unprivileged[@]}" dmprof check -p ledger --allow-incomplete budget.json format1
	rmdir format1/uid-33
}

@test "a real folder that was recorded into twice, with and without its statuses" {
	dmprof record -q -o run -- sh -c 'sqlite3 :memory: "select length(randomblob(30000000))"; /bin/true; :'
	assert_check 0 1G run
	assert_lacks "$output" older
	sleep 0.1
	dmprof record -q -o run -- sqlite3 :memory: 'select 1'
	assert_check 0 1G run
	assert_contains "$output" "is from an older recording"
	rm -f run/*.status
	assert_check 0 1G run
	assert_contains "$output" "is from an older recording"
}

@test "the memory that a large dump takes is no part of the program's highest RSS" {
	gcc -O1 -o many-stacks "$SOURCE/tests/bench/many-stacks.c"
	dmprof record -q --sample 1 -o many -- ./many-stacks 200000
	assert_equal "$(dmprof summary --json many | jq -c .warnings)" "[]"
}

@test "an ending that nobody saw is called unknown, and a parent's status settles it" {
	write_status format1/server.77 'Ending: running' 'Pid: 77' 'ParentPid: 78' 'StartClock: 100'
	run_flat 0 summary -p ledger format1
	assert_contains "$output" "How it ended is unknown"
	# The first line is of an earlier child with the same pid.
	write_status format1/worker.78 'Ending: exit' 'Pid: 78' 'StartClock: 50' 'Reaped: 77 11 20' 'Reaped: 77 9 60'
	run_flat 0 summary -p ledger format1
	assert_contains "$output" "server.77 was killed by SIGKILL"
	assert_lacks "$output" "How it ended"
}

@test "a detach is no fault" {
	write_status format1/server.77 'Ending: stopped' 'Cause: dmprof detached'
	assert_equal "$(dmprof summary --json format1 | jq -c '[.ending, .warnings]')" '["stopped",[]]'
	assert_check 0 1G format1
	write_status format1/server.77 'Ending: stopped' 'Cause: dmprof detached, as the limit on processes was near'
	assert_check 1 1G format1
}
