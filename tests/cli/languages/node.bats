#!/usr/bin/env bats
# --jit through launchers, and V8's own profiles. node26 is used too if it is on PATH.

load ../../common
load languages

# usage: check_uploads COMMAND...
check_uploads() {
	run -0 dmprof record -q --jit -o "$BATS_TEST_TMPDIR/run" -- "$@"
	assert_equal "$output" "15360 uploads, and the worker ended with 0"
	assert_equal "$(ls -A)" package.json
	cd ..
	# The Worker's code may take the address of some that was collected, which gives "A or B".
	assert_between "$(dmprof summary --json --by caller run |
		jq '[.rows[] | select(.name / " or " | index("keepUpload")) | .resident] | add / 1024 | floor')" 27000 36000
	dmprof stacktrace run >stacks
	grep -w hotLoop stacks
	run -1 grep -E '[*+]hotLoop' stacks
	for dump in run/*.heap; do
		[[ $dump =~ \.([0-9]+)\.[0-9]+\.heap$ ]]
		[ ! -e "/tmp/perf-${BASH_REMATCH[1]}.map" ]
	done
}

# usage: make_package NODE
make_package() {
	command -v "$1" || skip "$1 is not installed"
	mkdir package
	cd package || return
	jq -n --arg start "$1 '$PROGRAMS/uploads.js'" '{ scripts: { $start } }' >package.json
}

@test "--jit works through npm start, breaks no Worker and leaves no file" {
	command -v npm || skip "npm is not installed"
	make_package node
	npm_config_cache=$BATS_TEST_TMPDIR/cache check_uploads npm --silent --no-update-notifier start
}

@test "and through a shell, on node 26" {
	make_package node26
	check_uploads sh -c "$(jq -r .scripts.start package.json)"
}

@test "the advised heap profile names the function whose objects fill V8's heap" {
	dmprof record -q -o run -- node "$PROGRAMS/sessions.js"
	local advised
	advised=$(said run | sed -n 's/.* run \(node --heap-prof .*\) SCRIPT, press Ctrl-C.*/\1/p' | sort -u)
	mkfifo input
	sh -c "exec $advised"' "$1" serve' sh "$PROGRAMS/sessions.js" <input >log 3>&- &
	exec 7>input
	eventually grep -q serving log
	kill -INT $!
	wait $!
	exec 7>&-
	local profile=(Heap.*.heapprofile)
	assert_equal "$(dmprof summary --json --by kind "${profile[0]}" | jq '[.rows[].resident] | add')" \
		"$(jq '[.. | .selfSize? // 0] | add' "${profile[0]}")"
	assert_contains "$(said "${profile[0]}")" "loadProfile at sessions.js:5"
	assert_between "$(kib_of "${profile[0]}" caller loadProfile)" 10000 80000
}

@test "an empty heap profile gives no all-clear" {
	echo '{"head":{"callFrame":{"functionName":"(root)","scriptId":"0","url":"","lineNumber":-1},"selfSize":0,"children":[]},"samples":[]}' >empty.heapprofile
	assert_contains "$(said empty.heapprofile)" "rules nothing out"
	assert_lacks "$(said empty.heapprofile)" "No sign"
}

@test "--jit leaves startup snapshots, and a program that bundles node, as they are" {
	echo 'require("v8").startupSnapshot.setDeserializeMainFunction(() => console.log("started"));' >main.js
	dmprof record -q --jit -o built -- node --snapshot-blob blob --build-snapshot main.js
	assert_equal "$(node --snapshot-blob blob)" started
	run -0 dmprof record -q --jit -o run -- node --snapshot_blob=blob
	assert_equal "$output" started
	assert_contains "$(said run)" "--jit was left out"

	# This number is what V8 checks cached code against.
	local tag='v8.cachedDataVersionTag()'
	cp "$(command -v node)" shop
	./shop -v || skip "node finds its library by its own path"
	assert_equal "$(dmprof record -q --jit -o bundled -- ./shop -p "$tag")" "$(./shop -p "$tag")"
}

@test "array buffers are as large as node says, and are not blamed on its event loop" {
	mkfifo input
	dmprof record -q -o run -- node "$PROGRAMS/arrays.js" <input >log 3>&- &
	exec 7>input
	eventually grep -q . log
	dmprof snapshot --heap -o snapshot $!
	for _ in {1..12}; do
		dmprof ctl $! dump
	done
	exec 7>&-
	wait $!
	local kib
	kib=$(cat log)
	assert_between "$(kib_of run function '[array buffers]')" $((kib * 95 / 100)) $((kib * 105 / 100))
	assert_contains "$(said run)" "WebAssembly memories"
	assert_contains "$(dmprof growth run | unwrap | grep '^\[array buffers]')" "WebAssembly memories"
	assert_lacks "$(said run)" "only mapped"
	assert_lacks "$(said snapshot)" default_loop_struct
	assert_contains "$(said snapshot)" "probably for JavaScript objects"
}

@test "a damaged heap profile is refused" {
	local frame='"callFrame":{"functionName":"f","scriptId":"1","url":"a.js","lineNumber":0}'
	for text in '{"head":' '{"head":3}' "{\"head\":{$frame,\"selfSize\":1,\"children\":{}}}" \
		"{\"head\":{$frame,\"selfSize\":-1,\"children\":[]}}" \
		"{\"head\":{$frame,\"selfSize\":1e30,\"children\":[]}}"; do
		echo "$text" >bad.heapprofile
		run ! dmprof summary bad.heapprofile
		assert_contains "$output" "bad.heapprofile: this V8 heap profile is damaged"
	done
}
