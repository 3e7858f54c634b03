#!/usr/bin/env bats
# How why is called, what it prints, and how it ends; attach --tree; and --markdown.
# shellcheck disable=SC2016 # Single quotes keep text from the shell.

load ../common
load why

setup_file() {
	cc -g -pthread -o "$BATS_FILE_TMPDIR/planted" "$PLANTED/planted.c"
	cc -g -pthread -static -o "$BATS_FILE_TMPDIR/static" "$PLANTED/planted.c"
	PATH=$BATS_FILE_TMPDIR:$PATH
}

teardown() {
	stop_all
}

# usage: has_dumps COUNT FOLDER
has_dumps() {
	[ "$(find "$2" -maxdepth 1 -name '*.heap' | wc -l)" -ge "$1" ]
}

is_left_alone() {
	[[ $(cat "/proc/$PID"/task/*/comm) != *dmprof* ]]
}

@test "an interrupt gives the answer so far, on one screen, and the run gives it again" {
	start planted lost
	env --default-signal=INT dmprof why -o run --for 20 "$PID" >out 2>err 3>&- &
	eventually has_dumps 8 run
	kill -INT $!
	wait $!
	is_left_alone
	assert_equal "$(<err)" "dmprof: attaching to process $PID and its descendants for 20 s"
	assert_contains "$(<out)" "1. parse_request at planted.c:"
	assert_equal "$(tail -n 1 out)" "The run is in run"
	assert_between "$(wc -l <out)" 5 24
	assert_between "$(grep -o '[0-9.]* s that' out | cut -d . -f 1)" 1 19
	assert_equal "$(dmprof why run)" "$(<out)"
}

@test "a terminal shows the progress" {
	start planted holder
	script -qec "dmprof why --for 3 $PID" screen >/dev/null
	assert_contains "$(<screen)" "watching; Ctrl-C gives the answer so far [#"
}

@test "--no-attach loads nothing, and each run gets a folder of its own" {
	start planted holder
	dmprof why --no-attach --for 1 --max-pause 20 "$PID" >out
	assert_lacks "$(<"/proc/$PID/maps")" dmprof
	assert_contains "$(<out)" "No allocation was recorded"
	assert_equal "$(dmprof why --json --no-attach --for 0.1 "$PID" | jq -r .run)" "dmprof-planted.$PID-2"
	run -1 dmprof why -o "dmprof-planted.$PID" "$PID"
	assert_contains "$output" "has a run already"
}

@test "a process that ends meanwhile still gets its answer" {
	start planted holder
	dmprof why -o run --for 100 "$PID" >out 2>err 3>&- &
	eventually has_dumps 1 run
	kill -KILL "$PID"
	wait $!
	assert_contains "$(<out)" "1. planted.$PID was killed"
}

@test "a killed worker is explained by its own memory, and not by what its parent held earlier" {
	cat >family.py <<-'END'
		import os
		table = b"x" * (120 << 20)
		del table
		if os.fork() == 0:
		    own = b"y" * (100 << 20)
		    os.system(f"dmprof ctl {os.getpid()} dump")
		    os.kill(os.getpid(), 9)
		os.wait()
	END
	dmprof record -q --interval 0 -o run -- /usr/bin/python3 family.py
	run -0 jq -r '.findings[0] | .source, .text' <(dmprof why --json run)
	assert_contains "${lines[0]}" family.py:5
	assert_contains "${lines[1]}" "was killed by SIGKILL"
	assert_contains "$(dmprof why --json run | jq -r '.findings[1:][].source')" family.py:2
}

@test "a script that imports, and then builds its data once, does not keep growing" {
	mkdir site-packages
	for number in {1..20}; do
		echo 'import time; time.sleep(0.1); table = b"x" * (2 << 20)' >"site-packages/part$number.py"
	done
	cat >script.py <<-'END'
		import os, time
		for number in range(1, 21):
		    __import__(f"part{number}")
		time.sleep(0.5)
		first = b"x" * (12 << 20)
		time.sleep(0.5)
		second = b"x" * (12 << 20)
		os._exit(0)
	END
	PYTHONPATH=site-packages dmprof record -q -o run -- /usr/bin/python3 script.py
	assert_lacks "$(dmprof why --json run | jq -r '.findings[].text')" "keeps growing"
	# No one of them is large.
	dmprof summary --json --at last run | jq -r '.findings[].text' |
		grep -E '^Importing 2[0-9] packages holds 4[01]\.[0-9] MiB .* of which part[0-9]+ is 2\.[0-9] MiB'
}

@test "a command's output comes first, and its status is why's" {
	run -7 --separate-stderr dmprof why -o run -- sh -c 'read -r line; echo "$line"; exit 7' <<<hello
	assert_equal "${lines[0]}" hello
	assert_contains "$output" "No sign of"
	run -127 dmprof why -- ./missing
	run -137 dmprof why -- sh -c 'kill -KILL $$'
}

@test "a static command gets snapshots" {
	dmprof why --json -- static lost 500 | tee answer.json
	jq -e '.findings[0].topic == "grows"' answer.json
	assert_contains "$(jq -r '.findings[].text' answer.json)" "statically linked"
}

@test "what is no process and no run gets an error that says what to do" {
	run -1 dmprof why 2147483647
	assert_equal "$output" "dmprof: process 2147483647: No such process"
	run -1 dmprof why "$BATS_FILE_TMPDIR/planted"
	assert_contains "$output" "is a program, not a run; to run it, put -- before it"
	start planted lost
	gcore -o core "$PID" >/dev/null
	assert_contains "$(dmprof why "core.$PID")" "planted.$PID held"
	head -c 100 "core.$PID" >stump
	run -1 dmprof why stump
	assert_contains "$output" "cut short"
	run -2 dmprof why --for 1 -- true
	run -2 dmprof why --json --markdown "$PID"
	for command in summary growth leaks churn; do
		run -1 dmprof $command "$PID"
		assert_contains "$output" "for the process with that id, use dmprof why $PID"
	done
	dmprof record -q -o "$PID" -- true
	assert_equal "$(dmprof why --json "$PID" | jq -r .run)" "$PID"
}

@test "attach --tree records the workers, and attach alone says that they hold more" {
	start /usr/bin/python3 "$PLANTED/prefork.py"
	dmprof attach -q -o master --for 0.1 "$PID" 2>err
	assert_contains "$(<err)" "the children of process $PID hold"
	dmprof attach -q --tree -o run --for 2 "$PID" 2>err
	assert_equal "$(<err)" ""
	for worker in $(descendants "$PID"); do
		assert_contains "$(dmprof summary --process "$worker" --by caller-source run)" prefork.py:10
		PID=$worker is_left_alone
	done
	assert_lacks "$(dmprof summary run 2>&1)" "older recording"
}

# Prints the words that a reader of Markdown sees, and fails if it has any markup but ours.
# usage: rendered_words <MARKDOWN
rendered_words() {
	cmark-gfm --unsafe -e table -e autolink -e strikethrough | /usr/bin/python3 -c '
import html.parser, sys
class Words(html.parser.HTMLParser):
    def handle_starttag(self, tag, _):
        assert tag in "p code ol li table thead tbody tr th td".split(), tag
    def handle_data(self, data):
        sys.stdout.write(data)
Words().feed(sys.stdin.read())' >rendered || return
	sed 's/\xe2\x80\x83//g' rendered | plain_words
}

# The numbers of a list are not among its words.
plain_words() {
	tr -s ' \n' '\n' | grep -vE '^(|[0-9]\.)$'
}

@test "--markdown has the words of the text, and users' text stays text" {
	cat >'a|b.py' <<-'END'
		import time
		kept = []
		def keep():
		    kept.append(b"x" * 200000)
		keep.__code__ = keep.__code__.replace(co_name="<b>*x*|`y`_[a](http://c) www.d.example @e", co_qualname="<b>*x*|`y`_[a](http://c) www.d.example @e")
		for _ in range(100):
		    keep()
		    time.sleep(0.02)
	END
	dmprof record -q -o '*run*' -- /usr/bin/python3 'a|b.py' '# <i>' '1. - x'
	echo '{"limits": {"total": "1M"}}' >budget.json
	local command
	for command in why summary 'summary --by kind,function' 'summary --brief' growth \
		'diff --at first,peak *run*' 'check budget.json'; do
		# shellcheck disable=SC2086 # The command has several words.
		dmprof $command '*run*' >text || [ $? -eq 3 ]
		# shellcheck disable=SC2086
		dmprof $command --markdown '*run*' >markdown || [ $? -eq 3 ]
		assert_contains "$(<text)" '<b>*x*|`y`_[a](http://c)'
		rendered_words <markdown >words
		diff <(plain_words <text) words
	done
}

@test "a killed worker's function is named, though it inherited more and a sibling had the same caller" {
	cat >workers.py <<-'END'
		import glob, os, time
		inherited = b"i" * (60 << 20)
		def early():
		    return b"e" * (150 << 20), time.sleep(0.5)
		def victim():
		    kept = b"v" * (40 << 20)
		    dumps = lambda: len(glob.glob(f"run/*.{os.getpid()}.*.heap"))
		    enough = dumps() + 2
		    while dumps() < enough:
		        time.sleep(0.01)
		    os.kill(os.getpid(), 9)
		for work in early, victim:
		    if not os.fork():
		        os._exit(not work())
		    os.wait()
	END
	dmprof why --json -o run -- /usr/bin/python3 workers.py >answer.json
	assert_lacks "$(jq -r '.findings[] | select(.topic == "ended").text' answer.json)" early
	assert_contains "$(jq -r '.findings[].text' answer.json)" "victim at workers.py:6"
}

@test "workers that follow one another are not added up" {
	cat >workers.py <<-'END'
		import glob, os, time
		def work():
		    sparse = [bytes(100) for _ in range(200_000)][::500]
		    dumps = lambda: len(glob.glob(f"run/*.{os.getpid()}.*.heap"))
		    enough = dumps() + 2
		    while dumps() < enough:
		        time.sleep(0.01)
		    os._exit(not sparse)
		for _ in range(3):
		    if not os.fork():
		        work()
		    os.wait()
	END
	dmprof why --json -o run -- /usr/bin/python3 workers.py >answer.json
	jq -r '.findings[].text' answer.json | tee text
	assert_contains "$(<text)" "The same holds for"
	assert_lacks "$(<text)" together
}
