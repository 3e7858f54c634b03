#!/usr/bin/env bats
# Go's own heap profile, read from outside and in a recording; and cgo.
# GO_COMMANDS lists the toolchains, and GO_MODES the values of -buildmode.

load ../common

PROGRAMS=$SOURCE/tests/go
MIB=$((1 << 20))

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	export GOCACHE=$PWD/cache GOTOOLCHAIN=local GOTELEMETRY=off
	CGO_ENABLED=0 go build -ldflags='-s -w' -o server "$PROGRAMS/server.go"
	go build -o ending "$PROGRAMS/ending.go"
	go build -o unprofiled "$PROGRAMS/unprofiled.go"
	go build -ldflags='-s -w' -o mixed "$PROGRAMS/mixed.go"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_FILE_TMPDIR"/{server,unprofiled,mixed,ending} .
}

teardown() {
	stop
}

# Starts a program that answers each line with "done", and sets PID. usage: start COMMAND...
start() {
	rm -f commands answers
	mkfifo commands answers
	"$@" <commands >answers 3>&- &
	PID=$!
	exec 7>commands 8<answers
	read -r -t 60 -u 8
}

stop() {
	[ -n "${PID-}" ] || return 0
	kill -KILL "$PID"
	wait "$PID" || true
	PID=
}

# usage: tell COMMAND...
tell() {
	for command; do
		echo "$command" >&7
		read -r -t 60 -u 8
	done
}

# usage: bytes_of DIMENSION NAME RUN [VALUE]
bytes_of() {
	dmprof summary --json --top 0 --by "$1" "$3" |
		jq --arg name "$2" "[.rows[] | select(.name == \$name).${4:-resident}] | add // 0"
}

# Prints the bytes that a function has from malloc. usage: malloc_bytes FUNCTION DUMP
malloc_bytes() {
	dmprof summary --json --top 0 --by function --where 'mapping=[heap]' "$2" |
		jq --arg name "$1" '.rows[] | select(.name == $name).virtual'
}

# A verdict must not depend on how evenly this machine ran the steps. usage: space_evenly RUN SECONDS
space_evenly() {
	local file seconds=100
	for file in "$1"/*.heap; do
		seconds=$((seconds + $2))
		sed -i -E "s/^(Time|Seconds|Clock|Round): .*/\1: $seconds.000/" "$file"
	done
}

# usage: verdict_of CALLER RUN
verdict_of() {
	dmprof growth --json "$2" | jq -r --arg name "$1" '.rows[] | select(.name == $name).verdict'
}

# usage: line_of FILE COMMENT
line_of() {
	echo "$1:$(grep -n "// $2\$" "$PROGRAMS/$1" | cut -d: -f1)"
}

# Each of the program's own functions has the bytes, as allocated, that go tool pprof gives it.
# usage: assert_like_pprof RUN PROFILE
assert_like_pprof() {
	go tool pprof -top -unit=B -nodefraction=0 -symbolize=none "$2" |
		awk '$6 ~ /^main\./ && $1 + 0 > 100000 { print $1 + 0, $6 }' >expected
	assert_between "$(wc -l <expected)" 2 20
	while read -r bytes name; do
		echo "$name"
		assert_between "$(bytes_of function "$name" "$1" virtual)" $((bytes - bytes / 100)) $((bytes + bytes / 100))
	done <expected
}

@test "a snapshot of a stripped program has go tool pprof's bytes, and adds up to RSS" {
	for go in ${GO_COMMANDS:-go $(command -v go-newest)}; do
		for mode in ${GO_MODES:-exe}; do
			echo "$go $mode"
			CGO_ENABLED=0 "$go" build -buildmode="$mode" -ldflags='-s -w' -o built "$PROGRAMS/server.go"
			start ./built
			tell fill churn collect
			rm -rf run
			dmprof snapshot -o run "$PID"
			tell "write go.pb"
			stop
			rm built
			assert_like_pprof run go.pb
			assert_contains "$(dmprof export folded run)" "main.main;main.cachePage;main.filled "
			assert_contains "$(dmprof summary --by caller-source run)" "$(line_of server.go sessions)"
			assert_equal "$(dmprof summary --json --top 0 --by function run | jq '.total - ([.rows[].resident] | add)')" 0
			assert_between "$(bytes_of kind unknown run)" 0 $((12 * MIB))
		done
	done
}

@test "a program's own rate of sampling is used" {
	for rate in 1 4096; do
		start ./server $rate
		tell fill collect
		dmprof snapshot -o run$rate "$PID"
		tell "write go.pb"
		stop
		assert_like_pprof run$rate go.pb
	done
	assert_between "$(bytes_of function main.filled run1 blocks)" 200 201
}

@test "garbage, free pages, stacks and untouched objects are told apart" {
	start ./server 4096
	tell fill reserve block collect churn churn
	dmprof snapshot -o before "$PID"
	assert_between "$(bytes_of function '[Go garbage]' before)" $((30 * MIB)) $((50 * MIB))
	assert_between "$(bytes_of function '[Go stacks]' before)" $((19 * MIB)) $((90 * MIB))
	assert_equal "$(bytes_of function main.reserve before virtual)" $((256 * MIB))
	tell collect
	dmprof snapshot -o after "$PID"
	assert_between "$(bytes_of function '[Go garbage]' after)" 0 $((5 * MIB))
	assert_contains "$(dmprof summary before)" "the stacks of goroutines"
	assert_between "$(bytes_of caller main.render before)" 0 "$MIB"
}

@test "why names a leak in a stripped static server, and growth its line" {
	start ./server 65536
	tell fill
	dmprof snapshot -o series "$PID"
	# Go's own figures stand still between two collections.
	for step in {1..15}; do
		tell leak
		[ "$step" != 3 ] || tell collect
		dmprof snapshot -o series "$PID"
	done
	space_evenly series 1
	dmprof why --json series >answer.json
	jq -e --arg line "$(line_of server.go 'the leak')" \
		'.findings[0] | .topic == "grows" and .function == "main.remember" and (.source | endswith($line))' answer.json
	assert_lacks "$(cat answer.json)" main.render
	assert_lacks "$(cat answer.json)" "missing free"
	assert_contains "$(dmprof growth series)" "main.remember at $(line_of server.go 'the leak')"
	run -0 --separate-stderr dmprof why --for 0.5 "$PID"
	assert_contains "$output" main.remember
	assert_lacks "$output" "only in snapshots"
}

@test "garbage that piles up between collections is not called a leak" {
	GOGC=off start ./server 65536
	for run in early later; do
		for step in {1..12}; do
			tell litter
			dmprof snapshot -o $run "$PID"
		done
		tell fill collect
		space_evenly $run 1
		assert_lacks "$(dmprof growth $run)" growing
		assert_lacks "$(dmprof why $run | tr -s ' \n' ' ')" "keeps growing"
	done
	assert_equal "$(verdict_of main.filled early)" unsettled
	assert_equal "$(verdict_of '[Go garbage]' later)" unsettled
	# By then a collector that is on would have run.
	space_evenly early 60
	assert_equal "$(verdict_of main.filled early)" growing
	stop

	GOGC=off start ./server 0
	for step in {1..12}; do
		tell litter
		dmprof snapshot -o unsampled "$PID"
	done
	space_evenly unsampled 1
	assert_equal "$(verdict_of '[Go heap]' unsampled)" unsettled
}

@test "a core has the same functions" {
	command -v gcore >/dev/null || skip "gcore is not installed"
	start ./server
	tell fill collect
	gcore -o core "$PID" >gcore.log 2>&1 || skip "ptrace is refused"
	dmprof snapshot --core "core.$PID" -o run
	rm "core.$PID"
	tell "write go.pb"
	assert_like_pprof run go.pb
	assert_contains "$(dmprof summary run)" main.filled
}

@test "a profile that is off, or a version that is not known, is said to be" {
	start ./unprofiled
	dmprof snapshot -o unlinked "$PID"
	stop
	assert_contains "$(dmprof summary unlinked)" "linker turned the heap profile off"
	assert_between "$(bytes_of function '[Go heap]' unlinked)" $((39 * MIB)) $((42 * MIB))

	start ./server 0
	dmprof snapshot -o off "$PID"
	stop
	assert_contains "$(dmprof summary off)" "has turned Go's heap profile off"

	perl -0777 -pi -e 's/(\xff Go buildinf:.{19}go1\.)\d\d/${1}99/s' server
	start ./server
	tell fill collect
	dmprof snapshot -o unknown "$PID"
	run -0 dmprof summary unknown
	assert_contains "$output" "version or build of Go (go1.99"
	assert_lacks "$output" main.filled
}

@test "a recording names cgo's callers and Go's own leak, and scans at the exit" {
	[ "$(uname -m)" = x86_64 ] || skip "only on x86-64"
	for status in 0 3; do
		rm -rf run
		run -"$status" dmprof record -q --leaks -o run -- ./mixed $status
		assert_equal "$(dmprof summary --json --at last run | jq -r .reason)" exit
	done
	last=$(find run -name '*.heap' | sort | tail -1)
	assert_equal "$(malloc_bytes main.lookupUser "$last")" $((6000 * 8192))
	assert_equal "$(malloc_bytes main.logEvent "$last")" ""
	assert_contains "$(dmprof export folded "$last")" "main.main;main.openHandle;"
	assert_contains "$(dmprof summary --by caller-source "$last")" "$(line_of mixed.go 'the leak')"
	assert_between "$(bytes_of caller main.remember "$last")" $((15 * MIB)) $((60 * MIB))
	run dmprof leaks run
	assert_contains "$output" "main.lookupUser"
	assert_lacks "$output" main.remember
	assert_lacks "$output" Python
	assert_never_prints killed dmprof summary run
}

@test "no goroutine runs on while the last dump is taken" {
	[ "$(uname -m)" = x86_64 ] || skip "only on x86-64"
	for option in --leaks --no-thread; do
		for ending in return:0 exit:3 signal:143; do
			rm -rf run
			run -"${ending#*:}" dmprof record -q $option -o run -- ./ending "${ending%:*}"
			assert_equal "$output" ""
			grep -Eq '^Reason: (exit|fatal)' run/*.heap
		done
	done
}

@test "after an attach, cgo's blocks have their Go callers" {
	[ "$(uname -m)" = x86_64 ] || skip "only on x86-64"
	start ./mixed wait
	dmprof attach -q --sample 1 -o run "$PID" 3>&- &
	attach=$!
	eventually dmprof ctl "$PID" dump
	tell go
	dump=$(dmprof ctl "$PID" dump)
	kill $attach
	wait $attach
	assert_equal "$(malloc_bytes main.lookupUser "$dump")" $((6000 * 8192))
	assert_contains "$(dmprof summary "$dump")" "linker turned the heap profile off"
}
