#!/usr/bin/env bats
# Which dump is the peak.

load ../../common
load ../fixtures

MIB=$((1024 * 1024))

# Sets the META of one of server.77's dumps. Its allocator holds 32 MiB in dump 1, and 46 in dump 2.
# usage: set_meta NUMBER KEY VALUE
set_meta() {
	sed -i "s/^$2: .*/$2: $3/" "format1/server.77.000$1.heap"
}

peak_number() {
	dmprof summary --json --process 77 format1 | jq -r '.dump[-6:-5]'
}

@test "among dumps within 5% of the highest, the peak has the most memory in use" {
	set_meta 2 Reason time
	set_meta 2 Profiler $((13 * MIB))
	assert_equal "$(peak_number)" 2
	set_meta 2 Profiler $((14 * MIB))
	assert_equal "$(peak_number)" 1
	set_meta 2 Heap $((43 * MIB))
	assert_equal "$(peak_number)" 2
}

@test "an exit dump that is under a tenth higher gives way to a dump with much more in use" {
	set_meta 2 Profiler $((11 * MIB))
	set_meta 2 Heap $((20 * MIB))
	set_meta 2 Reason time
	assert_equal "$(peak_number)" 2
	set_meta 2 Reason exit
	assert_equal "$(peak_number)" 1
	set_meta 2 Heap $((37 * MIB))
	assert_equal "$(peak_number)" 2
	set_meta 2 Heap $((20 * MIB))
	set_meta 2 Profiler $((8 * MIB))
	assert_equal "$(peak_number)" 2
}

@test "the report says so when the last dump is higher than the peak" {
	unset DMPROF_POLICY_DIR
	local note='which is above the peak'
	set_meta 2 Reason time
	set_meta 2 Profiler $((13 * MIB))
	dmprof report --process 77 -o last-is-peak.html format1
	assert_lacks "$(report_data last-is-peak.html | tr -d '\0')" "$note"
	set_meta 2 Profiler $((13 * MIB + MIB / 2))
	set_meta 2 Heap $((20 * MIB))
	assert_equal "$(peak_number)" 1
	dmprof report --process 77 -o first-is-peak.html format1
	assert_contains "$(report_data first-is-peak.html | tr -d '\0')" "holds 50.5 MiB, $note"
}

@test "an estimate beyond the allocator's memory counts for no more than that" {
	set_meta 1 Total $((64 * MIB - 4096))
	set_meta 1 Heap $((40 * MIB))
	set_meta 2 Heap $((46 * MIB))
	assert_equal "$(peak_number)" 2
}

@test "with no blocks recorded the highest dump is the peak, unless one as high has some" {
	set_meta 2 Profiler $((14 * MIB))
	set_meta 2 Coverage none
	assert_equal "$(peak_number)" 1
	set_meta 1 Coverage none
	assert_equal "$(peak_number)" 2
}

@test "a program that frees its data before it exits is shown with its data" {
	unset DMPROF_POLICY_DIR
	cc -O1 -g -o list "$SOURCE/tests/cli/analysis/frees_before_exit.c"
	echo '{"limits": {"list": "10M"}}' >budget.json
	for sample in 0 512K; do
		dmprof record -q --sample $sample -o run$sample -- ./list
		dmprof summary run$sample >found
		grep -A1 FUNCTION found | grep -E ' build +list$'
		assert_lacks "$(cat found)" malloc_trim
		run -3 dmprof check budget.json run$sample
	done
	dmprof export dhat run0 | jq -e "[.pps[].gb] | add > 80 * $MIB"
}
