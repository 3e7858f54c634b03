# Two builds of one program, from different folders, and their runs.

OLD=$BATS_FILE_TMPDIR/old/run
RERUN=$BATS_FILE_TMPDIR/old/rerun
NEW=$BATS_FILE_TMPDIR/new/run
MIB=$((1024 * 1024))
export OLD RERUN NEW MIB

# Makes FOLDER/app and FOLDER/run.
# usage: build_and_record FOLDER CC-OPTION...
build_and_record() {
	mkdir "$1"
	cp "$SOURCE/tests/cli/analysis/builds.c" "$1"
	cc "${@:2}" -o "$1/app" "$1/builds.c"
	dmprof record -q -o "$1/run" -- "$1/app"
}

setup_file() {
	build_and_record "$BATS_FILE_TMPDIR/old" -g
	build_and_record "$BATS_FILE_TMPDIR/new" -g -DNEW
	dmprof record -q -o "$RERUN" -- "$BATS_FILE_TMPDIR/old/app"
}
