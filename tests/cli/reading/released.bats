#!/usr/bin/env bats
# Runs, policies, budgets and programs from a release work, whole, in every later one. Never rewrite
# the files in tests/fixtures/released.
#
#   1           the first release's run, policy, budget and dmprof.h, and what that release printed
#   1-service   format 1 with its later additions: shared pages, endings, Python's frames and a scan
#   2-packed    packed rows, stacks and lines, from prices.py and from a child and a grandchild that build on
#               their parents' files, with the sizes that tests/runtime/programs/many_rows printed
#   2-heap-graph  snapshots with types and paths of Python and C++, one of Go, and a run with jemalloc built in

load ../../common

RELEASED=$SOURCE/tests/fixtures/released
MIB=1048576

# usage: copy_run VERSION
copy_run() {
	rm -rf run
	cp -R "$RELEASED/$1/run" .
	chmod -R u+w run
}

# The empty sysroot keeps this machine's binaries out of it.
# usage: read_released COMMAND ARGUMENT...
read_released() {
	mkdir -p nothing
	dmprof "$@" --sysroot nothing 2>/dev/null
}

# Prints "NAME/NAME... RESIDENT VIRTUAL BLOCKS" for each innermost row.
# usage: leaves DIM[,DIM] [SUMMARY-OPTION...]
leaves() {
	read_released summary --json --at last --by "$@" run | jq -r '
		def leaves(path): (path + [.name]) as $path
			| if .rows then .rows[] | leaves($path)
			  else "\($path | join("|")) \(.resident) \(.virtual) \(.blocks)" end;
		.rows[] | leaves([])' | LC_ALL=C sort
}

# Prints one key of the row of that name. usage: row_key NAME KEY COMMAND OPTION...
row_key() {
	read_released "${@:3}" --json run | jq --arg name "$1" --arg key "$2" '.rows[] | select(.name == $name)[$key]'
}

@test "format 1" {
	local released=$RELEASED/1
	copy_run 1
	{
		leaves kind,thread,context,pool
		leaves component -p "$released/policy.json"
		read_released csv -p "$released/policy.json" run
		read_released stacktrace --at last run
		read_released phases --jsonl run
		read_released phases --json run | jq -r '.rows[] | "\(.name) \(.count) \(.retained)"'
		read_released export folded --value allocated --at last run | awk '{ sum += $NF } END { print sum }'
	} | diff "$released/expected.txt" -
}

@test "a budget of the first release gets the verdicts that it got there" {
	copy_run 1
	run -3 read_released check --json -p "$RELEASED/1/policy.json" --base run/*.0001.heap "$RELEASED/1/budget.json" run
	jq -r '.rows[] | "\(.name) \(.budget) \(.passed) \(.used) \(.allowed) \([.functions[].name])"' <<<"$output" |
		diff "$RELEASED/1/budget-expected.txt" -
}

@test "a program that was built against the first release's dmprof.h gets the answers that it got there" {
	cc -g -o program "$RELEASED/1/program.c" -ldl
	{
		dmprof record -q --paused -o run -- ./program
		dmprof phases --json run |
			jq -r '(.rows | sort_by(.name)[] | "\(.name) \(.count) \(.retained)"), (.checkpoints[] | "\(.label) \(.extra)")'
		grep -h '^Reason: asked' run/*.heap
	} | diff "$RELEASED/1/program-expected.txt" -
}

@test "format 1 with a service" {
	copy_run 1-service
	{
		leaves process,kind --process all --at first
		leaves caller-source --process python3
		leaves holder,function --process 4854
		local value
		for value in private proportional allocations temporary; do
			read_released summary --json --process all --value $value --by process run |
				jq -r --arg value $value '.rows[] | "\($value) \(.name) \(.[$value])"'
		done
		read_released summary --json run | jq -r '.processes[] | "\(.pid) \(.parent) \(.ending) \(.highest_rss) \(.title)"'
	} | diff "$RELEASED/1-service/expected.txt" -
}

@test "the service's run has the sizes that its source gives" {
	copy_run 1-service
	assert_between "$(row_key load_table proportional summary --by function --process all)" $((10 * MIB)) $((10 * MIB + 16384))
	assert_between "$(row_key load_table private summary --by function --value private --process 4852)" \
		$((2 * MIB)) $((2 * MIB + 8192))
	assert_equal "$(row_key lose_orders lost leaks --process all)" 300000
	assert_between "$(row_key table resident summary --by holder --process 4850)" $((8 * MIB)) $((8 * MIB + 8192))
	assert_equal "$(row_key make_temporaries temporary churn --process all)" 500
	assert_between "$(row_key /opt/shop/prices.py:7 resident summary --by caller-source --process python3)" 2000000 2010000
}

@test "the packed run has the sizes that its programs give" {
	copy_run 2-packed
	local grandchild value
	grandchild=$(sed -n 's/^Pid: //p' run/many_rows.*.0001.heap | tail -n 1)
	for value in virtual allocated; do
		read_released export folded --value $value --where kind=heap --at last --process "$grandchild" run |
			sed -nE '/digit_/ { s/.*change_stacks//; s/[^0-9 ]//g; p }' |
			awk '{ sum[$1] += $2 } END { for (stack in sum) print stack, sum[stack] }' | sort |
			diff "$RELEASED/2-packed/grandchild.${value/virtual/live}" -
	done
	assert_between "$(row_key /opt/shop/prices.py:2 virtual summary --by caller-source --where kind=heap --process python3)" \
		$((2000 * 1033)) $((2000 * 1033 + 20000))
}

@test "the heap graphs, Go's profile and a built-in allocator have the sizes that their sources give" {
	copy_run 2-heap-graph
	assert_equal "$(row_key '__main__.ORDERS[*].receipt' blocks summary --by path --process python3)" 1000
	assert_between "$(row_key __main__.ORDERS virtual summary --by holder --process python3)" 5033000 5400000
	assert_equal "$(row_key Cart blocks summary --by type --process carts)" 500
	assert_between "$(row_key Cart virtual summary --by type --process carts)" $((500 * 4096)) $((500 * 4150))
	assert_equal "$(row_key main.restock virtual summary --by caller --process stock)" $((4 * MIB))
	assert_equal "$(row_key add_page virtual summary --by function --where kind=heap --process ledger)" $((40 * MIB))
}

@test "every dump of every version adds up to the total that it states, and every report opens it" {
	local version dump command
	for version in "$RELEASED"/*; do
		copy_run "${version##*/}"
		for dump in run/*.heap; do
			assert_equal "$(read_released summary --json "$dump" | jq '[.rows[].resident] | add')" \
				"$(sed -n 's/^Total: //p' "$dump")"
		done
		for command in summary churn 'diff --at first,last run' 'report -o -' json list stacktrace \
			'export '{folded,svg,pprof,dhat,perfetto} 'policy suggest'; do
			echo "${version##*/}: $command"
			# shellcheck disable=SC2086 # It is several words.
			read_released $command run >printed
			[ -s printed ]
		done
	done
}
