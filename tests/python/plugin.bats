#!/usr/bin/env bats
# pytest --dmprof.

load python

setup() {
	need_module pytest
	cd "$BATS_TEST_TMPDIR" || return
	cp "$SOURCE"/tests/python/suite/*.py .
	mkdir temporary
}

pytest() {
	TMPDIR=$PWD/temporary /usr/bin/python3 -m pytest -q -p no:cacheprovider --strict-markers "$@"
}

failed_tests() {
	sed -n 's/^FAILED [^ ]*::\([^ ]*\).*/\1/p' <<<"$output" | sort | xargs
}

@test "limits fail just the tests that pass them, and name the lines" {
	run -1 pytest --dmprof test_limits.py
	assert_equal "$(failed_tests)" "$(grep -oE 'test_(over|bad)\w*' test_limits.py |
		sed '/older/{s/$/[1]/p;s/1]/2]/}' | sort -u | xargs)"
	assert_contains "$output" 'The test held 11.0 MiB at its peak, over its limit of 10.5 MiB:'
	assert_contains "$output" '11.0 MiB  test_limits.py:37 in test_over_in_c: libc.free('
	assert_contains "$output" '13.0 MiB  test_limits.py:48 in '
	assert_contains "$output" 'MiB  test_limits.py:74 in test_over_with_what_it_leaves'
	assert_contains "$output" "limit_memory: expected a size such as \"10 MB\", found 'ten'"
	assert_contains "$output" '1 xfailed'
	assert_equal "$(ls temporary)" ''
	run -0 pytest test_limits.py -k 'not known'
	assert_lacks "$output" dmprof
}

@test "against a base, only the test that gained fails, also under xdist" {
	need_module xdist
	run -0 pytest --dmprof-save base.json --dmprof-top 1 test_export.py
	assert_contains "$output" '100.0 MiB  test_export.py::test_big_fixture  test_export.py:17 in test_big_fixture'
	assert_lacks "$output" test_export_streams
	BRANCH=1 run -1 pytest -n 2 --dmprof-base base.json --dmprof-save new.json test_export.py
	assert_equal "$(failed_tests)" test_export_streams
	assert_contains "$output" 'MiB  test_export.py::test_export_streams  test_export.py:6 in '
	assert_equal "$(jq '.peaks | length' new.json)" 2
	BRANCH=1 pytest --dmprof-base base.json --dmprof-increase 30MB test_export.py
}

@test "a module that another test used to import first is no gain" {
	echo 'TABLE = bytearray(9 << 20)' >heavy.py
	echo 'def test_import(): import heavy' >test_import.py
	echo '{"peaks": {"test_import.py::test_import": 0}}' >base.json
	assert_contains "$(pytest --dmprof-base base.json test_import.py)" '9.0 MiB'
}

@test "what a test imported in the base does not hide its gain" {
	echo 'TABLE = bytearray(30 << 20)' >heavy.py
	echo 'def test_import(): import heavy, os; bytearray(int(os.environ["SIZE"]) << 20)' >test_import.py
	SIZE=2 pytest --dmprof-save base.json test_import.py
	SIZE=2 pytest --dmprof-base base.json test_import.py
	SIZE=4 run -1 pytest --dmprof-base base.json test_import.py
	assert_contains "$output" 'the test held 4.0 MiB at its peak, up from 2.0 MiB'
}

@test "a saved base keeps the peaks of tests that did not run, failed or gained" {
	cat >test_saved.py <<-'EOF'
		import os
		SIZE = int(os.environ["SIZE"])
		def test_fails(): assert SIZE == 2; bytearray(2 << 20)
		def test_gains(): bytearray(SIZE << 20)
		def test_left_out(): bytearray(SIZE << 20)
		def test_shrinks(): bytearray((12 - SIZE) << 20)
	EOF
	SIZE=2 pytest --dmprof-save base.json test_saved.py
	SIZE=8 pytest --dmprof-save base.json --collect-only test_saved.py
	SIZE=8 run -1 pytest --dmprof-base base.json --dmprof-save base.json -k 'not left_out' test_saved.py
	assert_equal "$(jq -c '[.peaks[] / 1048576 | floor]' base.json)" '[2,2,2,4]'
}

@test "a test may make a recording of its own, and the next test is measured" {
	cat >test_own.py <<-'EOF'
		import contextlib, os, dmprof, pytest

		def test_records():
		    with dmprof.record("run", heap=False) as recording, dmprof.span("load"):
		        bytearray(2 << 20)
		    assert [(span.name, span.peak_heap > 1 << 20) for span in recording.spans()] == [("load", True)]

		@pytest.mark.limit_memory("3 MB")
		def test_over():
		    if not os.fork():
		        with contextlib.suppress(dmprof.Error):
		            dmprof.record("child", heap=False)
		        os._exit(0)
		    os.wait()
		    assert os.listdir(os.environ["TMPDIR"])
		    bytearray(4 << 20)
	EOF
	run -1 pytest --dmprof test_own.py
	assert_equal "$(failed_tests)" test_over
	assert_contains "$output" 'The test held 4.0 MiB'
	assert_equal "$(ls temporary)" ''
}

@test "the peaks are within 5% of tracemalloc's" {
	/usr/bin/python3 test_shapes.py >traced.json
	# pytest's own assertions would keep each part of their expression.
	pytest --assert=plain --dmprof-save ours.json test_shapes.py
	jq -es '[.[0].peaks as $traced | .[1].peaks | to_entries[] | .value / $traced[.key] | debug]
		| length == 4 and all(. > 0.95 and . < 1.05)' traced.json ours.json
}

@test "under dmprof record each test is a span, and a sampled recording passes no limit" {
	BRANCH=1 dmprof record -q --sample 1 -o run -- /usr/bin/python3 -m pytest -q --dmprof test_export.py
	echo '{"spans": {"test_export.py::test_export_streams": "10M"}}' >budget.json
	run -3 dmprof check --markdown budget.json run
	assert_contains "$output" BROKEN
	run -1 dmprof record -q --sample 512K -o sampled -- /usr/bin/python3 -m pytest --dmprof test_limits.py -k test_within
	assert_contains "$output" 'dmprof could not measure this test'
}

@test "a new recording takes over from one that has grown, or that a test has ended" {
	cat >test_many.py <<-'EOF'
		import os, subprocess, pytest, dmprof.pytest_plugin
		dmprof.pytest_plugin._MOST_TESTS = 3
		folders = set()

		def test_ends_it():
		    subprocess.run(["dmprof", "ctl", str(os.getpid()), "detach"], check=True)

		@pytest.mark.parametrize("turn", range(7))
		@pytest.mark.limit_memory("3 MB")
		def test_is_measured(turn):
		    bytearray(2 << 20)
		    folders.update(os.listdir(os.environ["TMPDIR"]))
		    assert len(folders) == turn // 3 + 1
	EOF
	pytest --dmprof-save peaks.json test_many.py
	assert_equal "$(jq -c '[.peaks[] / 1048576 | floor]' peaks.json)" '[2,2,2,2,2,2,2]'
}

@test "a base that is missing or is something else is a usage error, as are bad options" {
	run -4 pytest --dmprof-base absent.json
	assert_contains "$output" '--dmprof-base absent.json: '
	echo '[]' >other.json
	run -4 pytest --dmprof-base other.json
	assert_contains "$output" '--dmprof-save did not write this file'
	local option
	for option in save=other.json save=other.json/below top=-1 increase=nan%; do
		run -4 pytest --dmprof "--dmprof-$option"
		assert_contains "$output" "ERROR: --dmprof-${option%=*}"
	done
	assert_equal "$(<other.json)" '[]'
}

# usage: documented LANGUAGE NUMBER
documented() {
	awk -v start="\`\`\`$1" -v wanted="$2" '/^```$/ { inside = 0 } inside; $0 == start { inside = ++count == wanted }' \
		"$SOURCE/docs/python.md"
}

@test "the examples of docs/python.md work, and its job posts a broken budget before it fails" {
	mkdir project bin
	cd project
	assert_contains "$(documented python 1 | /usr/bin/python3)" "Row(name='__main__.rows'"
	rm -r run
	{ echo 'import pytest' && documented python 2; } >test_export.py
	documented json 1 | sed 's/10M/4M/' >budget.json
	ln -s /usr/bin/python3 ../bin
	# shellcheck disable=SC2016 # The script expands it.
	printf '#!/bin/sh\ncp "$5" posted\n' >../bin/gh
	chmod +x ../bin/gh
	documented yaml 1 | sed -n 's/^- run: //p; /^    [a-z]/p' >job
	PATH=$PWD/../bin:$PATH run -3 bash -e job
	assert_contains "$(<posted)" '| BROKEN '
}
