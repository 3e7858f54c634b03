#!/usr/bin/env bats
# Runs and policies that a release wrote open, whole, in every later one. Never rewrite these files.

load ../common

# The empty sysroot keeps this machine's binaries out of it.
# usage: read_released COMMAND ARGUMENT...
read_released() {
	mkdir -p nothing
	dmprof "$1" --sysroot nothing "${@:2}" 2>/dev/null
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

@test "format 1" {
	local released=$SOURCE/tests/fixtures/released/1
	cp -R "$released/run" .
	chmod -R u+w run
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
