#!/usr/bin/env bats
# The Python package and its IPython magic.

load python

CASES=$SOURCE/tests/python/package.py

@test "the oldest, the system's and the newest Python record themselves, and get plain answers" {
	local python
	for python in $(type -P python3.9) /usr/bin/python3 $(type -P python3.15 python3.14 | head -n 1); do
		"$python" -c '' 2>/dev/null || continue
		rm -rf run
		"$python" "$CASES" whole
		assert_equal "$(dmprof phases --jsonl run | jq -c '[.label, .extra]')" '["loaded",7]'
		assert_equal "$(dmprof summary --json run | jq -c '[.processes[]?.pid] | length <= 1')" true
		assert_contains "$(dmprof summary --by source --at last run)" package.py:36
	done
}

@test "a process that may not use ptrace records itself" {
	"$BUILD/tests/runtime/programs/filter" refuse ptrace /usr/bin/python3 "$CASES" unread
}

@test "a second recording has a folder of its own, and nothing of the first" {
	/usr/bin/python3 "$CASES" again
}

@test "tasks that take turns each have their own peak, and say what they wait for" {
	/usr/bin/python3 "$CASES" tasks
	assert_equal "$(dmprof phases --json run | jq -c '[.rows[] | select(.name == "large").waits[].name] | sort')" \
		'["Event.wait","[start]"]'
}

@test "a forked child leaves its parent's recording alone" {
	/usr/bin/python3 "$CASES" forked
}

@test "marks load nothing, and reach the run of dmprof record" {
	/usr/bin/python3 "$CASES" marks
	dmprof record -q -o run -- /usr/bin/python3 "$CASES" marks
	echo '{"spans": {"load": "3M", "sleep": "1M"}}' >budget.json
	run -3 --separate-stderr dmprof check --json budget.json run
	assert_equal "$(jq -c '[.rows[].passed]' <<<"$output")" '[false,true]'
}

@test "the magic shows a cell's lines and findings, and keeps its variables, value and errors" {
	need_module IPython
	run -0 env HOME="$PWD" TMPDIR="$PWD" /usr/bin/python3 -c 'if True:
		from IPython.core.interactiveshell import InteractiveShell
		shell = InteractiveShell.instance()
		shell.run_cell("%load_ext dmprof")
		assert type(shell.run_cell("%%dmprof kept\n1 / 0").error_in_exec) is ZeroDivisionError
		cell = "%%dmprof\nrows = [b\"x\" * (40 << 20)]\nbytearray(20 << 20)\nlen(rows) + 6"
		assert shell.run_cell(cell).result == 7 and len(shell.user_ns["rows"]) == 1'
	assert_contains "$output" 'The cell held 60.0 MiB at its peak, and left 40.0 MiB.'
	assert_contains "$output" '20.0 MiB  line 2: bytearray(20 << 20)'
	assert_contains "$output" '__main__.rows'
	assert_equal "$(echo kept/*.0001.heap dmprof-*)" "$(ls kept/*.0001.heap) dmprof-*"
}

@test "a cell may await, fail or end in a semicolon, and gets only advice that suits it" {
	need_module IPython
	cat >cells.py <<-'EOF'
		from IPython.core.interactiveshell import InteractiveShell
		shell = InteractiveShell.instance()
		shell.run_cell("%load_ext dmprof\nimport asyncio")
		cell = "%%dmprof\nrows = await asyncio.sleep(0, [b'x' * (30 << 20)])\nawait asyncio.sleep(0, 7)"
		assert shell.run_cell(cell).result == 7 and len(shell.user_ns.pop("rows")) == 1
		assert type(shell.run_cell("%%dmprof\nbytearray(5 << 20)\nnext(iter(()))").error_in_exec) is StopIteration
		assert shell.run_cell("%%dmprof '~/kept run'\n'é'; # Not shown.").result is None
		for cell in "%%dmprof --help\npass", "%%dmprof\n%%dmprof\npass", "%%dmprof\nawait (":
		    assert not shell.run_cell(cell).success
	EOF
	mkdir home temporary
	run -0 env HOME="$PWD/home" TMPDIR="$PWD/temporary" /usr/bin/python3 cells.py
	assert_contains "$output" 'The cell held 30.0 MiB at its peak, and left 30.0 MiB.'
	assert_lacks "$output" ' at <ipython-input-0-'
	assert_contains "$output" '5.0 MiB  line 1: bytearray(5 << 20)'
	assert_lacks "$output" 'dmprof why'
	assert_equal "$(ls home)/$(ls temporary)" 'kept run/'
}
