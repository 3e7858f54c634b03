# Whether the report's page leads a new reader to the cause.

load ../../common

RUN=$BATS_FILE_TMPDIR/run

setup_file() {
	gcc -g -O0 -o "$BATS_FILE_TMPDIR/server" "$SOURCE/docs/server.c"
	dmprof record -q -o "$RUN" -- "$BATS_FILE_TMPDIR/server"
	dmprof report -o "$RUN.html" "$RUN"
}

# usage: browse SCENARIO PAGE [ARGUMENT]
browse() {
	timeout 300 node "$SOURCE/tests/cli/page/answers.mjs" "$@" 3>&-
}

@test "the first finding is the leak with its line, links give their findings' sizes, and colours and a phone's layout can be read" {
	browse leak "$RUN.html"
}

@test "a comparison runs forwards in time, keeps its base, and follows the keys after a click" {
	browse compare "$RUN.html"
}

@test "a link keeps the choices, Back undoes them, and an address that cannot be shown says so" {
	browse link "$RUN.html"
}

@test "a search for FILE:LINE shows its match, terms are explained, and the flame graph grows" {
	browse search "$RUN.html"
}

@test "a parent and its workers open as one service, whose findings name a worker that grew and was killed" {
	dmprof record -q --interval 0.2 -o run -- /usr/bin/python3 -c '
import os, time
shared = bytearray(b"x") * 30_000_000
for _ in range(3):
    if os.fork() == 0:
        own = bytearray(b"y") * 5_000_000
        time.sleep(1)
        os._exit(0)
for _ in range(3):
    os.wait()'
	dmprof report -o run.html run
	dmprof record -q --interval 0 -o killed -- /usr/bin/python3 "$SOURCE/tests/cli/page/workers.py"
	dmprof report -o killed.html killed
	browse service run.html run
}

@test "the calls that allocate most often agree with churn" {
	browse churn "$RUN.html" "$RUN"
}

@test "on clang, the findings, the stack rows and the flame graph have names, and a reload keeps rows and zoom" {
	dmprof record -q -o run -- clang++ -std=c++17 -fintegrated-cc1 -fsyntax-only \
		"$SOURCE/tests/bench/workloads/headers.cpp"
	dmprof report -o run.html run
	browse clang run.html
}

@test "--no-source leaves the source out" {
	dmprof report --no-source -o bare.html "$RUN"
	report_data "$RUN.html" | grep -a 'body = fill' >/dev/null
	report_data bare.html >bare.data
	grep -q cache_page bare.data
	run ! grep -q 'body = fill' bare.data
}

@test "a file that was cut short says so" {
	head -c "$(($(wc -c <"$RUN.html") / 2))" "$RUN.html" >cut.html
	browse cut cut.html "$RUN.html"
}

@test "Firefox draws the page without an error" {
	# The probe prints on Firefox's stdout. It comes first, so that it hears every error.
	# shellcheck disable=SC2016 # The templates are JavaScript's.
	sed '0,/<title>/s||<script>onerror = (text) => dump(`FAULT ${text}\\n`); onunhandledrejection = onerror;\
		setInterval(() => document.body?.ariaBusy == "false" ? dump(`${document.body.innerText}\\nSHOWN\\n`) : 0, 500);</script>&|' "$RUN.html" >probed.html
	mkdir profile
	printf 'user_pref("%s", %s);\n' browser.dom.window.dump.enabled true network.dns.disabled true >profile/user.js
	HOME=$PWD firefox-esr --headless --offline --profile profile "file://$PWD/probed.html" >shown 2>/dev/null 3>&- &
	for _ in {1..600}; do
		grep -qE '^(SHOWN|FAULT)' shown && break
		sleep 0.2
	done
	kill $!
	wait $! || true
	output=$(<shown)
	assert_contains "$output" "server.c:41"
	assert_contains "$output" cache_page
	assert_lacks "$output" FAULT
	assert_lacks "$output" "cut short"
}
