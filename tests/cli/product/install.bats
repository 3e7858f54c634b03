#!/usr/bin/env bats
# What `make install` gives a user.

load ../../common

# Installs under one prefix and then moves it, so that nothing can be found by a built-in path.
setup_file() {
	export PREFIX="$BATS_FILE_TMPDIR/my tools"
	env -u MAKEFLAGS -u MAKELEVEL make -s -C "$BUILD" install DESTDIR="$BATS_FILE_TMPDIR/staged" prefix=/p
	mv "$BATS_FILE_TMPDIR/staged/p" "$PREFIX"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	PATH=$PREFIX/bin:$PATH
}

commands() {
	dmprof --help | sed -n 's/^  \([a-z]*\)   *[A-Z].*/\1/p'
}

# Prints what bash would offer for the last of these words.
# usage: offers WORD...
offers() {
	# shellcheck disable=SC2016 # The inner shell expands it.
	bash -c '. "$PREFIX/share/bash-completion/completions/dmprof"
		COMP_WORDS=(dmprof "$@") COMP_CWORD=$#
		_dmprof dmprof "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
		echo "${COMPREPLY[*]}"' bash "$@"
}

# Prints a line of what zsh offers at the end of each line of input, and any error that it shows.
zsh_offers() {
	timeout 60 zsh -f "$SOURCE/tests/cli/product/offers.zsh" "$PREFIX/share/zsh/site-functions" 2>&1
}

sorted_line() {
	LC_ALL=C sort -u | paste -sd ' '
}

@test "it finds its own library and policies, and all six classic commands work" {
	dmprof record -o run -- sqlite3 :memory: 'CREATE TABLE t AS SELECT randomblob(9000000)' 2>said
	assert_contains "$(<said)" sqlite
	assert_contains "$(cat run/*.maps)" "$PREFIX/lib/libdmprof.so"
	assert_lacks "$(cat run/*.maps)" "$BUILD"
	assert_contains "$(dmprof csv -p l1 run)" ,sqlite,
	assert_equal "$(dmprof json run | jq -c '.policies | keys')" '["l0","l1","l2"]'
	assert_contains "$(dmprof list run)" tc-used-all
	assert_contains "$(dmprof expand run l1 sqlite 9)" sqlite3VdbeExec
	assert_contains "$(dmprof pprof run l1)" '@ heapprofile'
	assert_contains "$(dmprof stacktrace run)" sqlite3_step

	echo '{}' >"$PREFIX/share/dmprof/policies/l2.json"
	run -1 dmprof summary -p l2 run
	assert_contains "$output" "$PREFIX/share/dmprof/policies/l2.json"
}

# usage: manual [SECTION] NAME
manual() {
	env -u MANPATH LC_ALL=C MANWIDTH=500 man "$@"
}

@test "man finds from PATH every page, and every page that another names" {
	local name section
	while read -r name section; do
		assert_contains "$(manual -w "$section" "$name")" "$PREFIX/share/man/"
	done < <(grep -ohE '^dmprof[-.a-z]*\([0-9]\)|\*dmprof(-[a-z]+|\.h)?\*\([0-9]\)' "$SOURCE"/man/*.scd |
		tr -d '*)' | tr '(' ' ' | sort -u)
}

@test "dmprof(1) has every command, and each option is there or on the command's own page" {
	local overview page command option
	overview=$(manual 1 dmprof)
	for command in $(commands); do
		assert_contains "$overview" "$command"
		case $command in
		csv | json | list | expand | pprof | stacktrace) page=$(manual 1 dmprof-classic) ;;
		*) page=$(manual 1 "dmprof-$command" 2>/dev/null) || page= ;;
		esac
		for option in $(dmprof "$command" --help | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p'); do
			assert_contains "$overview$page" "$option"
		done
	done
}

@test "pkg-config finds dmprof.h" {
	cp -R "$PREFIX" plain
	printf '#include <dmprof.h>\nint main(void) { return dmprof_dump("asked"); }\n' >program.c
	# shellcheck disable=SC2046 # Flags are words.
	cc $(PKG_CONFIG_PATH=plain/lib/pkgconfig pkg-config --cflags --libs dmprof) -o program program.c
	run -255 ./program
	dmprof record -q -o run -- ./program
}

@test "every command has --help with an example, and a mistyped one gets a suggestion" {
	assert_equal "$(commands | grep -cvx 'top\|serve')" 21
	local command
	for command in $(commands); do
		assert_contains "$(dmprof "$command" --help | sed -n '/^Example/,$p')" "dmprof $command"
	done
	[[ $(dmprof --version) =~ ^dmprof\ [0-9]+\.[0-9]+$ ]]
	run -2 dmprof sumary run
	assert_equal "$output" 'dmprof: no command "sumary"; did you mean "summary"?'
	run -2 dmprof xyzzy
	assert_equal "$output" 'dmprof: no command "xyzzy"; see dmprof --help'
	run -2 dmprof
}

@test "bash completes commands, options and their values" {
	assert_equal "$(offers s | sed 's/ serve//')" 'snapshot summary stacktrace'
	assert_equal "$(offers record --s)" '--sample --signal'
	assert_equal "$(offers summary --by kind,fu)" kind,function
	assert_equal "$(offers summary --at = l)" last
	assert_equal "$(offers export p)" 'pprof perfetto'
	assert_equal "$(offers ctl 1234 st)" 'start stop'
	assert_equal "$(offers summary ru)" ''
}

@test "zsh completes every command, and every option of each" {
	local command
	echo 'dmprof ' >typed
	commands | sorted_line >expected
	while read -r command; do
		echo "dmprof $command --" >>typed
		# shellcheck disable=SC2086 # It may be two words.
		dmprof $command --help | grep -oE '^  (-., )?--[a-z-]+=?' | grep -oE -- '--.*' | tr -d = | sorted_line >>expected
	done < <(commands | grep -vx policy && printf 'policy %s\n' suggest lint explain)
	LC_ALL=C zsh_offers <typed | tr -d = | diff expected -
}

@test "zsh completes arguments and the values of options" {
	mkdir run
	touch rules.json rules.txt
	install -D /dev/null programs/my-server
	local typed offered
	while IFS='|' read -r typed offered; do
		echo "dmprof $typed" >>typed
		echo "$offered" >>expected
	done <<-END
		--v|--version
		policy |explain lint suggest
		policy lint ru|rules.json run/
		summary ru|rules.json rules.txt run/
		summary --by kind,fu|kind,function
		summary --at=l|--at=last
		summary -p l|$(jq -r 'keys[] | select(startswith("l"))' "$SOURCE/policies/policies.json" | sorted_line)
		summary --process |all
		summary --sysroot ru|run/
		diff --at p|peak
		export p|perfetto pprof
		export --value |allocated allocations blocks duplicate private proportional resident running temporary time unused virtual waiting
		summary --value t|temporary
		ctl 1234 st|start stop
		record --signal USR|USR1 USR2
		record -o out -- my-ser|my-server
		record -q -- dmprof summ|summary
		xyzzy --|
	END
	PATH=$PWD/programs:$PATH LC_ALL=C zsh_offers <typed | diff expected -
}

@test "bash and zsh offer the same dimensions, and dmprof accepts each" {
	local dimension dimensions
	dimensions=$(echo 'dmprof summary --by ' | LC_ALL=C zsh_offers)
	assert_equal "$dimensions" "$(offers summary --by '' | tr ' ' '\n' | sorted_line)"
	for dimension in $dimensions; do
		run dmprof summary --by "$dimension" absent
		assert_contains "$output" 'absent: '
	done
}

@test "the library exports what it always has, needs only glibc 2.28 and libgcc_s, and is small" {
	local library=$PREFIX/lib/libdmprof.so
	nm -D --defined-only "$library" | awk '{ print $3 }' | LC_ALL=C sort | diff "$SOURCE/tests/runtime/exports.txt" -
	assert_equal "$(readelf -d "$library" | grep -o 'NEEDED.*\[lib.*' | grep -o 'lib[a-z_]*\.so' | sort | xargs)" \
		'libc.so libdl.so libgcc_s.so libpthread.so'
	assert_equal "$(readelf -V "$library" | grep -o 'GLIBC_[0-9A-Z_.]*' | sort -V - <(echo GLIBC_2.28) | tail -n 1)" GLIBC_2.28
	strip -o stripped.so "$library"
	assert_between "$(stat -c %s stripped.so)" 1 $((384 * 1024))
}
