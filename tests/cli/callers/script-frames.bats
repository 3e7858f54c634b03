#!/usr/bin/env bats
# Script frames in a stored run: their names, files and lines, and what they own.

load ../../common
load ../fixtures
unset DMPROF_POLICY_DIR

# Puts two frames of Python under buckets 3 and 4 of the stored run, whose binary interprets them.
add_script_frames() {
	sed -i -e '/^3 /s/ 0x401050/ 0x7fff000010000000 0x7fff000010000010&/' \
		-e '/^4 /s/ 0x401050/ 0x7fff000010000010&/' format1/server.77.0001.buckets
	sed -i -e '/^end/i script 7fff000010000000 12 400000 outer.<locals>.a\\x20(b) /srv/my app.py' \
		-e '/^end/i script 7fff000010000010 0 400000 <module> <frozen site>' \
		format1/server.77.0001.names
}

names_by() {
	dmprof summary --json --process 77 --by "$1" format1 | jq -r '.rows[].name'
}

@test "a script frame owns what its interpreter allocates, under its own name, file and line" {
	add_script_frames
	assert_contains "$(names_by function)" 'outer.<locals>.a (b)'
	assert_contains "$(names_by function)" '<module>'
	assert_contains "$(names_by source)" '/srv/my app.py:12'
	names_by source | grep -Fx '<frozen site>'
	assert_equal "$(dmprof summary --json --process 77 --by function,module format1 |
		jq -r '.rows[] | select(.name == "<module>") | .rows[].name')" server
	grep -Fx '7fff000010000000 outer.<locals>.a (b)' format1/server.77.symbols
}

@test "exports have script frames among the native ones" {
	add_script_frames
	dmprof export folded --process 77 -o stacks format1
	assert_contains "$(cat stacks)" ';<module>;outer.<locals>.a (b);'
	dmprof export pprof --process 77 -o profile format1
	gzip -dc profile | grep -aF '/srv/my app.py'
}

@test "policy suggest groups script frames by package" {
	local path package
	while read -r path package; do
		rm -rf format1 && cp -R "$FIXTURES/format1" . && chmod -R u+w format1
		add_script_frames
		sed -i "s|/srv/my app.py|$path|" format1/server.77.0001.names
		dmprof policy suggest --process 77 format1 >suggested.json
		assert_equal "$(dmprof summary --json --process 77 -p suggested.json --by source,component format1 |
			jq -r --arg source "$path:12" '.rows[] | select(.name == $source) | .rows[].name')" \
			"$package"
	done <<-'END'
		/srv/env/lib/python3.11/site-packages/sqlalchemy/orm/query.py sqlalchemy
		/usr/lib/python3/dist-packages/six.py six
		/usr/lib/python3.11/json/decoder.py json
		/srv/node_modules/express/node_modules/@types/qs/lib/parse.js types-qs
		node:buffer node
	END
}

@test "a damaged script line is reported with its file and line" {
	local names=format1/server.77.0001.names
	sed -i '2a script 7fff000010000000 12 400000' $names
	assert_refuses 1 "$names:3: expected a function's name, found the end of the line" \
		summary --process 77 format1
	sed -i '3c script 7fff000010000000 4294967296 400000 f a.py' $names
	assert_refuses 1 "$names:3: the line number does not fit in 32 bits" \
		summary --process 77 format1
}

@test "record --no-script-frames tells the runtime" {
	run -0 dmprof record -q --no-script-frames -o run -- printenv DMPROF_NO_SCRIPT_FRAMES
	assert_equal "$output" 1
}
