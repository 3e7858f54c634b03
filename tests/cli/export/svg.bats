#!/usr/bin/env bats
# The flame graph of export svg, in headless Chromium.

load ../../common
load ../fixtures
load common

@test "mouse, keyboard and search, and labels that can be read in both themes" {
	dmprof export svg -o graph.svg format1/server.77.0002.heap
	use_graph use graph.svg
}

@test "the search agrees with export folded where most frames are too narrow to draw" {
	gcc -O1 -g -o many-stacks "$SOURCE/tests/bench/many-stacks.c"
	dmprof record -q --sample 1 --interval 0 -o run -- ./many-stacks 30000
	dmprof export folded --value blocks -p ledger run >stacks.folded
	dmprof export svg --value blocks -p ledger -o graph.svg run
	assert_between "$(grep -c data-node graph.svg)" 100 6000
	assert_between "$(wc -l <stacks.folded)" 30000 31000
	assert_between "$(grep '^<metadata' graph.svg | wc -c)" 1 60000
	use_graph large graph.svg stacks.folded
}
