#!/usr/bin/env bats
# Finding a policy by its label or its path.

load ../../common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cat >app.1.0001.heap <<-EOF
		heap profile: DUMP_DEEP_5
		GLOBAL_STATS:
		total 4194304 4194304
		$(printf '%s 0 0\n' {,nonprofiled-}{file-exec,file-nonexec,anonymous,stack,other})
		nonprofiled-total 0 0
		profiled-mmap 0 0
		profiled-malloc 3145728 3145728
		STACKTRACES:
		1048576 1048576 1 0 @ 1
		2097152 2097152 1 0 @ 2
	EOF
	printf '1 malloc 0x10 0x30\n2 malloc 0x20 0x30\n' >app.1.0001.buckets
	printf '10 cache::grow\n20 net::read\n30 main\n' >app.1.symbols
	: >app.1.maps

	mkdir 'my policies'
	printf 'cache cache::.*\nrest .*\n' >'my policies/old.txt'
	cat >'my policies/new.json' <<-'EOF'
		// By namespace.
		{"version": "POLICY_DEEP_4", "components": ["cache", "rest"], "rules": [
		  {"name": "cache", "stacktrace": "cache::.*"},
		  {"name": "rest"}]}
	EOF
	cat >'my policies/policies.json' <<-'EOF'
		// Labels need not be in order.
		{"old": {"file": "old.txt", "format": "text"},
		 "new": {"file": "new.json", "format": "json"},
		 "odd": {"file": "old.txt", "format": "yaml"},
		 "gone": {"file": "gone.txt", "format": "text"}}
	EOF
	export DMPROF_POLICY_DIR='my policies'
}

# usage: assert_splits POLICY
assert_splits() {
	assert_equal "$(dmprof csv -p "$1" app.1.0001.heap)" $'cache,rest\n1.00000,2.00000'
}

# usage: assert_refused POLICY MESSAGE
assert_refused() {
	local status=0
	dmprof csv -p "$1" app.1.0001.heap >out 2>err || status=$?
	assert_equal "$status:$(cat out)" 1:
	assert_equal "$(cat err)" "dmprof: $2"
}

@test "a label, a path, a bare file name and a pipe give the same policy" {
	assert_splits old
	assert_splits new
	assert_splits 'my policies/old.txt'
	cp 'my policies/new.json' mine
	assert_splits mine
	assert_splits <(cat mine)
}

@test "a label wins over a file of the same name" {
	echo 'everything .*' >new
	assert_splits new
}

@test "files saved on Windows read the same" {
	local file
	for file in 'my policies'/*; do
		sed -i '1s/^/\xef\xbb\xbf\r\n/; s/$/ \r/' "$file"
	done
	assert_splits old
	assert_splits new
	assert_splits 'my policies/new.json'
}

@test "an unknown label, a bad format and a missing file are named" {
	assert_refused nwe "my policies/policies.json: unknown policy \"nwe\"; give a policy file's path, or choose from gone, new, odd, old"
	assert_refused odd 'my policies/policies.json:4: unknown format "yaml"; choose from json, text'
	assert_refused gone 'my policies/gone.txt: No such file or directory'
	assert_refused ./gone './gone: No such file or directory'
}

@test "sharedwith never matches, and warns once" {
	sed 's/^  {"name": "cache".*/{"name": "rest", "sharedwith": ["others"]},\n{"name": "rest", "sharedwith": ["group"]},\n&/' \
		'my policies/new.json' >shared.json
	assert_splits shared.json 2>err
	assert_equal "$(grep -c sharedwith err)" 1
	assert_contains "$(cat err)" 'shared.json:3: rules with "sharedwith" never match'
}

@test "the manual's example is a valid policy" {
	sed -n '/^\/\/ shop.json/,/^}/{s/\\\\/\\/g; p}' "$SOURCE/man/dmprof-policy.5.scd" >shop.json
	sed -i s/net::read/shop::Cache::fill/ app.1.symbols
	assert_contains "$(dmprof list -p shop.json app.1.0001.heap | tr -s ' ')" 'cache 2.000'
}

@test "a remark after a text rule stays in its pattern, with a warning and a finding" {
	cp -R "$SOURCE/tests/fixtures/chromium" run
	chmod -R u+w run
	for remark in '# the parser' '#parser' '// the parser' '/* the parser */'; do
		printf '%s\n' 'heap profile policy: POLICY_DEEP_2' "tc-parser malloc Parser::.* $remark" \
			'tc-lambda malloc .*\{lambda#1\}[ #].*' 'tc-rest malloc .*' >p.txt
		finding="./p.txt:2: rule \"tc-parser\": \"$remark\" is part of the pattern"
		run -0 dmprof list -p ./p.txt run
		assert_contains "$output" "warning: $finding"
		assert_contains "$(tr -s " " <<<"$output")" "tc-parser 0.000"
		run -3 dmprof policy lint ./p.txt
		assert_contains "$output" "$finding"
		assert_equal "${lines[-1]}" "1 problem"
	done
}

@test "a JSON policy that starts with something else is not taken for text" {
	for start in '/* my policy */' '# my policy' '```json' 'policy ='; do
		printf '%s\n{"version": "DMPROF_POLICY_1", "rules": [{"name": "all"}]}\n' "$start" >p.json
		run -1 dmprof policy lint ./p.json
		assert_contains "$output" "./p.json:1: JSON must start with \"{\", not \"$start\"; a comment"
	done
}
