#!/usr/bin/env bats
# Runs the commands that the docs show, and compares what they print.
#
# In a ```console block, a command follows "$ " and may go on after a backslash; the lines up to the
# next are its output. A file's commands run in order, in one shell, in a copy of the source folder.
# Each must succeed and print every line that is shown, except "...", in any order. Numbers, units,
# bars, the folders of absolute paths, and where a paragraph's lines end may differ.
#
# A `dmprof ...` in prose or in a table must be a whole command, and must succeed. It may say PID and
# COMMAND, and name the folders that run_inline provides.
#
# Any other code block may only build or install dmprof, which takes too long to run here.
# tests/packages/deb.bats runs the README's commands for the packages.

load ../../common
export LC_ALL=C.UTF-8

# Writes command N to FOLDER/N.command, and its output to FOLDER/N.shown.
# usage: split_blocks MARKDOWN FOLDER
split_blocks() {
	awk -v folder="$2" '
		/^```/ { inside = $0 == "```console"; next }
		!inside { next }
		continues || /^\$ / {
			if (!continues) {
				name = sprintf("%s/%03d", folder, ++count)
				printf "" >(name ".shown")
				$0 = substr($0, 3)
			}
			print >(name ".command")
			continues = /\\$/
			next
		}
		{ print >(name ".shown") }' "$1"
}

# What stays the same from run to run, as sorted lines.
# usage: steady_lines FILE
steady_lines() {
	sed -E 's/[▁▂▃▄▅▆▇█▏▎▍▌▋▊▉]//g
		s|(^\| )/[^ ]*/|\1|g
		s/[0-9][0-9,.]*( ([KMG]i)?B\b| [num]?s\b)?/N/g
		s/[[:space:]]+/ /g; s/^ //; s/ $//; /^(\.\.\.)?$/d' "$1" | sort -u
}

# Puts each item of a numbered list on one line.
# usage: list_items FILE
list_items() {
	awk -v RS= '/^[0-9]\. / { gsub(/\n/, " "); print }' "$1"
}

# Prints the lines of SHOWN that are neither a line of PRINTED nor a part of one of its paragraphs.
# usage: missing_lines SHOWN PRINTED
missing_lines() {
	local line paragraphs
	paragraphs=$(steady_lines <(unwrap <"$2" | awk 'length > 90 && !/  /' && list_items "$2") | sed 's/.*/ & /')
	comm -23 <(steady_lines "$1") <(steady_lines "$2") | while read -r line; do
		[[ $paragraphs == *" $line "* ]] || echo "$line"
	done
}

copy_source() {
	local entry
	mkdir source
	for entry in "$SOURCE"/*; do
		[[ -e $entry/config.status || $BUILD == "$entry"/* ]] || cp -R "$entry" source
	done
	chmod -R u+w source
}

# usage: assert_commands_work MARKDOWN
assert_commands_work() {
	local steps command missing
	steps=$(mktemp -d "$PWD/steps.XXXXXX")
	split_blocks "$1" "$steps"
	[ -d source ] || copy_source
	# shellcheck disable=SC2016 # The inner shell expands these.
	bash -c 'cd source && for step; do
		. "$step" >"${step%.*}.printed" 2>&1 || { cat "$step" "${step%.*}.printed"; exit 1; }
	done' bash "$steps"/*.command 3>&- || return
	for command in "$steps"/*.command; do
		missing=$(missing_lines "${command%.*}.shown" "${command%.*}.printed")
		[ -z "$missing" ] && continue
		printf '%s\ndid not print:\n%s\nbut:\n%s\n' "$(<"$command")" "$missing" "$(<"${command%.*}.printed")"
		return 1
	done
}

@test "README.md" {
	assert_commands_work "$SOURCE/README.md"
}

@test "docs/guide.md" {
	assert_commands_work "$SOURCE/docs/guide.md"
}

# Prints each `dmprof ...` in a page's prose and tables, once.
# usage: inline_commands MARKDOWN...
inline_commands() {
	# shellcheck disable=SC2016 # The backquotes are Markdown's.
	sed '/^```/,/^```/d' "$@" | tr '\n' ' ' | grep -o '`[^`]*`' | tr -d '`' | grep '^dmprof ' | sort -u
}

# Prints the lines of a page's code blocks that are not ```console blocks, without their comments.
# usage: other_blocks MARKDOWN...
other_blocks() {
	awk '/^```/ { fence = fence ? "" : $0; next }
		fence ? fence != "```console" : /^(    |\t)/ { sub(/^[ \t]+/, ""); sub(/ +#.*/, ""); print }' "$@"
}

teardown() {
	# shellcheck disable=SC2046 # One word for each pid.
	[ ! -f "$BATS_TEST_TMPDIR/pids" ] || kill $(<"$BATS_TEST_TMPDIR/pids") || true
}

# Makes what the inline commands refer to: two running servers, of which one is recorded and scanned.
start_subjects() {
	SERVER=$PWD/server
	cc -g -o "$SERVER" "$SOURCE/docs/server.c"
	"$SERVER" 100000 3>&- &
	PLAIN_PID=$!
	dmprof record -q --leaks -o recording -- "$SERVER" 100000 3>&- &
	RECORDED_PID=$!
	echo "$PLAIN_PID $RECORDED_PID" >pids
	eventually dmprof ctl "$RECORDED_PID" dump
	for _ in {1..5}; do
		sleep 0.05
		dmprof ctl "$RECORDED_PID" scan >/dev/null
	done
}

# Runs a command in a new folder that has what it names. One that would go on is ended as a user would.
# usage: run_inline COMMAND
run_inline() (
	local command=$1 name
	cd "$(mktemp -d -p .)" || return
	echo '{"limits": {"total": "1G"}}' >budget.json
	for name in run old new scanned fixed; do
		[[ $command == *"-o $name "* ]] || ln -s ../recording $name
	done
	[[ $command != 'dmprof ctl '* ]] || command=${command/PID/$RECORDED_PID}
	command=${command/PID/$PLAIN_PID}
	command=${command/COMMAND/$SERVER 10}
	case $command in
	'dmprof attach '*) eval "$command --for 0.1" ;;
	'dmprof top '*)
		{
			eventually grep -aqw answer screen || true
			echo q
		} | TERM=xterm script -qefc "$command" screen && grep -aqw answer screen
		;;
	'dmprof serve '*)
		eval "exec $command --listen 127.0.0.1:0" 2>said &
		eventually grep http:// said && curl -fsS --noproxy '*' "$(grep -o '127\.0\.0\.1:[0-9]*' said)/metrics" >metrics
		kill $! && grep dmprof_resident_bytes metrics
		;;
	*) eval "$command" ;;
	esac
)

@test "the commands in the prose and the tables of the README and the guide" {
	start_subjects
	inline_commands "$SOURCE/README.md" "$SOURCE/docs/guide.md" >commands
	assert_between "$(wc -l <commands)" 20 100
	local command
	while read -r command; do
		# This would read every process of the tests' own cgroup, so the guest runs it.
		if [[ $command == 'dmprof snapshot --cgroup '* ]]; then
			grep -q 'dmprof snapshot --cgroup ' "$SOURCE/tests/runtime/guest-init"
		elif ! run_inline "$command" </dev/null >printed 2>&1 3>&-; then
			printf '%s\nfailed:\n%s\n' "$command" "$(<printed)"
			return 1
		fi
	done <commands
	run ! run_inline 'dmprof growth --by nothing run'
}

@test "every other code block only builds or installs dmprof, with an action that bootstrap has" {
	local line action
	other_blocks "$SOURCE/README.md" "$SOURCE/docs/guide.md" >lines
	assert_between "$(wc -l <lines)" 3 10
	while read -r line; do
		echo "$line"
		[[ $line =~ ^(\./bootstrap|sudo\ apt\ install|tar\ -x) ]]
		read -r _ action _ <<<"$line"
		[[ $line != ./bootstrap* ]] || grep -q "^$action) " "$SOURCE/bootstrap"
	done <lines
}

@test "a page fails for a command that fails, for other words, and for having no command" {
	page() { printf '%s\n' '```console' "$@" '```' >page.md; }
	page '$ cd docs' "\$ echo 3.5 MiB in \\" '  /a/b.c; ls guide.md' '12 B in /c/b.c' ... guide.md
	assert_commands_work page.md
	page '$ false' '$ true'
	run ! assert_commands_work page.md
	page '$ echo flat' growing
	run ! assert_commands_work page.md
	page '$ yes growing | head -n 30 | xargs | fmt -w 96 -g 96' "$(yes growing | head -n 13 | xargs)"
	assert_commands_work page.md
	page '$ yes growing | head -n 30 | xargs | fmt -w 96 -g 96' 'growing flat'
	run ! assert_commands_work page.md
	page
	run ! assert_commands_work page.md
}
