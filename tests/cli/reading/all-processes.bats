#!/usr/bin/env bats
# --value and --process all, on real processes that share memory.

load ../../common
load ../fixtures
unset DMPROF_POLICY_DIR

MIB=1048576

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -g -o workers "$SOURCE/tests/cli/analysis/workers.c"
	dmprof record -o copy -- ./workers copy >copy.json 2>copy.said
}

COPY=$BATS_FILE_TMPDIR/copy WORKERS=$BATS_FILE_TMPDIR/workers

# usage: worker INDEX
worker() {
	jq ".workers[$1]" "$COPY.json"
}

# Prints one value of one outermost row, or 0 if there is no such row.
# usage: row_value NAME VALUE COMMAND ARGUMENT...
row_value() {
	dmprof "$3" --json --value "$2" "${@:4}" |
		jq --arg name "$1" --arg value "$2" '[.rows[] | select(.name == $name)[$value]] | add // 0'
}

# usage: assert_near FOUND EXPECTED PERCENT
assert_near() {
	assert_between "$1" $(($2 * (100 - $3) / 100)) $(($2 * (100 + $3) / 100))
}

@test "only the worker that writes to an inherited table has private bytes of its function" {
	assert_near "$(row_value load_table private summary --by function --process "$(worker 1)" "$COPY")" \
		$((32 * MIB)) 1
	local index
	for index in 0 2; do
		assert_between "$(row_value load_table private summary --by function \
			--process "$(worker $index)" "$COPY")" 0 65536
		assert_near "$(row_value load_table resident summary --by function \
			--process "$(worker $index)" "$COPY")" $((64 * MIB)) 1
	done
}

@test "growth by private bytes names the table that is being copied, which RSS does not show" {
	dmprof growth --json --value private --process "$(worker 1)" "$COPY" >found
	assert_equal "$(jq -r '.rows[0].name' found)" load_table
	assert_between "$(jq '.rows[0].gained' found)" $((16 * MIB)) $((33 * MIB))
	assert_equal "$(dmprof growth --json --process "$(worker 1)" "$COPY" |
		jq -r '.rows[] | select(.name == "load_table").verdict')" flat
	assert_equal "$(dmprof growth --json --process all --value private --by process,function "$COPY" |
		jq -r '.rows[0] | "\(.name) \(.rows[0].name)"')" "workers.$(worker 1) load_table"
}

@test "every value's rows are sorted and add up to the total, for one process and for all" {
	local process value
	for process in "$(worker 1)" all; do
		for value in resident private proportional virtual blocks allocated; do
			dmprof summary --json --process "$process" --value $value --by process,function "$COPY" |
				jq -e --arg value $value '[.rows[].rows[][$value]] as $all
					| .value == $value and .total > 0 and .total == ($all | add)
					and all(.rows[]; [.rows[][$value]] | . == (sort | reverse))'
		done
	done
}

@test "the service's total is the kernel's summed Pss, and the table counts once" {
	dmprof summary --json --process all --by function "$COPY" >found
	assert_equal "$(jq -r '"\(.process) \(.value)"' found)" "all proportional"
	assert_near "$(jq .total found)" "$(jq .pss "$COPY.json")" 3
	assert_near "$(row_value load_table proportional summary --process all --by function "$COPY")" \
		$((96 * MIB)) 1
	assert_near "$(row_value load_table allocated summary --process all --by function --at last "$COPY")" \
		$((64 * MIB)) 1
}

@test "each dump says when it had read its pages, which is after it began and before its process ended" {
	local status_file
	for status_file in "$COPY"/*.status; do
		awk '/^Seconds:/ && !end { age = $2 } /^StartClock:/ { end = $2 + age }
			/^Clock:/ { began = $2 } /^ReadClock:/ { good += began < $2 && $2 <= end }
			END { exit good != ARGC - 2 }' "$status_file" "${status_file%.status}".*.heap
	done
}

@test "a sampled run's values add up to those that its dump states" {
	dmprof record -q -o run --sample 512K -- "$WORKERS" copy >said
	local dump value
	for dump in run/workers."$(jq '.workers[1]' said)".*.heap; do
		for value in Private Proportional; do
			assert_equal "$(dmprof summary --json --value "${value,}" "$dump" |
				jq "[.rows[].${value,}] | add")" "$(sed -n "s/^$value: //p" "$dump")"
		done
	done
}

@test "processes that peak at different times give a service peak of one table and one buffer" {
	local scenario
	for scenario in turns quick; do
		dmprof record -q -o $scenario -- "$WORKERS" $scenario
		dmprof summary --json --process all $scenario >found
		assert_near "$(jq .total found)" $(((64 + 48) * MIB)) 10
		jq -e '4 * .total < ([.processes[].peak] | add)' found
	done
}

@test "summary and the end of record lead with the service and its tree" {
	dmprof summary "$COPY" >found
	local said
	for said in found "$COPY.said"; do
		grep -v '^dmprof: ' "$said" | head -n 1 |
			grep -E '^all: 9[67]\.[0-9] MiB proportional in 4 processes at the peak'
		grep -E " 32\.[0-9] MiB +exit {6}$(worker 1) \./workers copy$" "$said"
	done
	dmprof summary --top 1 "$COPY" >found
	assert_contains "$(<found)" "[2 more; see --top]"
	assert_never_prints "all:" dmprof summary --process "$(worker 1)" "$COPY"

	dmprof summary --json "$COPY" >found
	assert_equal "$(jq -c --argjson pid "$(worker 0)" '[.value, (.processes[] | select(.pid == $pid)
		| .parent, .title)]' found)" "[\"resident\",$(jq .parent "$COPY.json"),\"./workers copy\"]"
}

@test "a title's control codes reach no terminal" {
	cp -R "$COPY" run
	sed -i 's/^Title: .*/Title: a\\x1b[2Jb/' run/*.heap
	assert_contains "$(dmprof summary run)" 'a\x1b[2Jb'
}

@test "check holds a budget against all processes, or says that it judged one" {
	echo '{"limits": {"total": "80M"}}' >one.json
	run -0 dmprof check one.json "$COPY"
	assert_contains "$output" "was checked, one of 4 processes"
	run -3 dmprof check --process all one.json "$COPY"
	assert_contains "$output" load_table
	assert_lacks "$output" "was checked"

	echo '{"process": "all", "limits": {"total": "80M"}}' >all.json
	run -3 dmprof check all.json "$COPY"
	run -0 dmprof check --process "$(worker 1)" all.json "$COPY"
	echo '{"process": "all", "limits": {"total": "110M"}}' >all.json
	run -0 dmprof check all.json "$COPY"

	cp -R "$COPY" run
	sed -i 's/^Ending: .*/Ending: stopped/' "run/workers.$(worker 0).status"
	run -1 dmprof check all.json run
	assert_contains "$output" "the run is incomplete"
}

@test "diff and a policy tell processes apart" {
	assert_equal "$(dmprof diff --json --process all --value private --at first,peak --by process \
		"$COPY" "$COPY" | jq -r '[.rows[] | select(.private > 0)][0].name')" "workers.$(worker 1)"
	printf '{"version": "DMPROF_POLICY_1", "rules": [{"name": "writer", "process": "workers\\\\.%s"}]}' \
		"$(worker 1)" >policy.json
	assert_near "$(row_value writer private summary --process all --by component -p ./policy.json "$COPY")" \
		$((32 * MIB)) 5
}

@test "exports of all processes have summary's total" {
	local total
	total=$(dmprof summary --json --process all "$COPY" | jq .total)
	dmprof export folded --process all "$COPY" >stacks
	assert_equal "$(awk '{ sum += $NF } END { print sum }' stacks)" "$total"
	grep "^workers.$(worker 1);.*;load_table " stacks

	dmprof export pprof --process all -o all.pb.gz "$COPY"
	go tool pprof -top -unit B all.pb.gz >found
	assert_contains "$(<found)" "Type: proportional"
	assert_contains "$(<found)" "of ${total}B total"
	assert_contains "$(go tool pprof -tags all.pb.gz)" "workers.$(worker 1)"

	assert_contains "$(dmprof export svg --process all "$COPY")" " proportional"
	dmprof export perfetto --process all -o all.trace "$COPY"
	dmprof export dhat --process all "$COPY" | jq -e '.pps | length > 0'
}

@test "two hundred workers fold, and their table counts once" {
	dmprof record -q -o run --interval 0.5 -- "$WORKERS" many
	assert_near "$(row_value load_table proportional summary --process all --by function run)" \
		$((64 * MIB)) 10
	assert_between "$(dmprof summary --process all run | wc -l)" 20 60
	assert_equal "$(dmprof summary --top 0 run | grep -c ' exit .*workers many$')" 201
}

@test "a run that does not say which pages are shared refuses those values, and has the others" {
	local why="it does not say which pages are shared, so it has no private or proportional bytes; \
record it again with this dmprof, or give --value resident"
	assert_refuses 1 "format1/server.77.0002.heap: $why" summary --value private format1
	run -1 dmprof summary --process all format1
	assert_contains "$output" "$why"
	dmprof summary --process all --value resident format1
	assert_refuses 1 "chromium/app.01234.0001.heap: --process all reads only dumps that dmprof wrote" \
		summary --process all chromium
	assert_refuses 2 'summary has no value "time"; it has resident, private, proportional, virtual, blocks, allocated, allocations, temporary, duplicate, unused' \
		summary --value time format1
}
