#!/usr/bin/env bats
# record --max-disk. `make stress` raises the count of rounds.

load ../common
load ../runtime/common
load ../runtime/measure

ROUNDS=${SOAK_ROUNDS:-150}

disk_kib() {
	du -sk run 2>/dev/null | cut -f 1
}

start_soak() {
	timeout 3000 dmprof record -q -o run --max-disk "$1" -- \
		"$PROGRAMS/costly" soak "$ROUNDS" >/dev/null 2>errors 3>&- &
	SOAK=$!
	# growth needs five dumps. Only the soak itself has so many, and its newest always stay.
	wait_until compgen -G 'run/*.0*[1-9][0-9].heap'
	PID=$(compgen -G 'run/*.0*[1-9][0-9].heap' | cut -d . -f 2 | sort -u)
}

@test "a soak keeps the first, the peak and the recent dumps, and readers never fail or warn" {
	start_soak 2M
	while kill -0 "$SOAK" 2>/dev/null; do
		dmprof growth --process "$PID" run >/dev/null 2>>warnings
		dmprof churn --process "$PID" run >/dev/null 2>>warnings
		{ find "/proc/$PID/fd" -mindepth 1 2>/dev/null || true; } | wc -l >>descriptors
		sleep 0.6
	done
	wait "$SOAK"
	assert_equal "$(cat errors; grep -i 'missing\|gap\|left out' warnings)" ""
	assert_between "$(disk_kib)" 1000 2048
	assert_between "$(sort -n descriptors | tail -n 1)" 3 12
	check_dumps

	local dumps=(run/costly."$PID".*.heap)
	assert_between ${#dumps[@]} 12 150
	[ -e "run/costly.$PID.0001.heap" ]
	assert_between "$(meta Profiler "${dumps[-1]}")" 0 $(($(meta Profiler "${dumps[-7]}") + MIB / 4))
	assert_heap at_peak 1 $((64 * MIB)) --process "$PID" run
	assert_heap each_round "$ROUNDS" $((ROUNDS * 100)) "${dumps[-1]}"
	assert_equal "$(figure allocations function each_round --value allocations "${dumps[-1]}")" "$ROUNDS"
}

@test "a reader that is stuck holds nothing up, and then reads the run as it was when it began" {
	record --interval 0 -- "$PROGRAMS/costly" soak 50
	touch run/dmprof.lock
	local first=(run/*.0001.heap)
	dmprof csv -p l0 "${first[0]}" >expected
	# It opens the run, and then waits for this lock before it reads the dumps.
	exec {cache}<run
	flock -x "$cache"
	dmprof csv -p l0 "${first[0]}" >found 2>errors {cache}<&- 3>&- &
	local reader=$!
	# It has begun once it holds the last of the dumps.
	local own=("${first[0]%.0001.heap}".*.heap)
	wait_until grep -qF "${own[-1]}" "/proc/$reader/maps"
	kill -STOP "$reader"
	flock -u "$cache"
	flock -s run/dmprof.lock dmprof record -q -o run --max-disk 1M -- true
	local kib
	kib=$(disk_kib)
	kill -CONT "$reader"
	wait "$reader"
	assert_between "$kib" 100 1024
	assert_equal "$(<errors)" ""
	diff expected found
}

@test "the folder is within its size when record returns, though a reader holds the lock file" {
	mkdir run
	touch run/dmprof.lock
	flock -s run/dmprof.lock dmprof record -o run --max-disk 1M -- "$PROGRAMS/costly" soak 50
	assert_between "$(disk_kib)" 100 1024
}

@test "other files in the folder are neither counted nor removed" {
	mkdir -p run/logs
	local others=(run/{core.1,logs/big,web.1.0001.heap,web.1.0002.heap,web.1.0003.heap,job.7.status})
	for file in "${others[@]}"; do
		head -c 3M /dev/urandom >"$file"
	done
	run -0 dmprof record -q -o run --max-disk 2M --interval 0 -- "$PROGRAMS/costly" soak 10
	assert_lacks "$output" dmprof
	has_files 0 'run/*.thinned'
	run -0 dmprof record -q -o run --max-disk 2M -- "$PROGRAMS/costly" soak 100
	assert_lacks "$output" dmprof
	rm "${others[@]}"
	assert_between "$(disk_kib)" 1000 2048
}

@test "thinning goes on after the signals that are meant for the command" {
	# shellcheck disable=SC2016 # The inner shell expands them.
	run -0 in_time setsid -w dmprof record -q -o "$PWD/run" --max-disk 1M -- sh -c '
		trap "" TERM HUP INT
		for signal in TERM HUP INT; do kill -$signal 0 $(pgrep -xf "dmprof record -q -o $PWD/run .*"); done
		exec "$0" soak 50' "$PROGRAMS/costly"
	assert_between "$(disk_kib)" 100 1024
}

@test "side files that were merged, and not yet removed, are read once" {
	record --interval 0 -- "$PROGRAMS/costly" soak 50
	cp -R run whole
	dmprof record -q -o run --max-disk 1M -- true
	local last
	last=$(find run -name 'costly.*.heap' -printf '%f\n' | sort -t . -k 3 | tail -n 1)
	has_files 1 'run/*.thinned'
	for file in "whole/${last%.*.heap}".*.{names,stacks}; do
		[ -e "run/${file#*/}" ] || cp "$file" run
	done
	assert_equal "$(dmprof churn --json "run/$last" | jq -c .rows)" "$(dmprof churn --json "whole/$last" | jq -c .rows)"
}

@test "a size that is too small is refused, or is warned of once it shows" {
	run -2 dmprof record --max-disk 10K -- true
	assert_contains "$output" "a size of 1M or more"
	run -0 dmprof record -q -o run --sample 1 --max-disk 1M -- "$PROGRAMS/endings" many-stacks
	assert_contains "$output" "cannot keep to --max-disk"
	assert_equal "$(figure allocations function descend --value allocations --at last run)" 655360
}
