#!/usr/bin/env bats
# What `make wheel` writes, in fresh virtual environments, for an ordinary user with no network.

load common

setup() {
	need_root
	command -v micromamba >/dev/null || skip 'the versions of Python come through micromamba'
	# The user must be able to reach it.
	FOLDER=$(mktemp -d)
	cd "$FOLDER" || return
	cp "$BUILD/dmprof-$VERSION"-*.whl "$SOURCE"/tests/python/{package.py,suite/*.py} "$SOURCE/tests/packages/notebook.py" .
	chown -R 65534 .
}

teardown() {
	rm -rf "$FOLDER"
}

as_user() {
	# shellcheck disable=SC2016 # The inner shell expands it.
	unshare --net sh -c 'busybox ip link set lo up && exec "$@"' sh \
		setpriv --reuid 65534 --regid 65534 --clear-groups \
		env -i HOME="$FOLDER" PATH="$FOLDER/venv/bin:/usr/bin:/bin" "$@" 3>&-
}

# pytest and Jupyter are borrowed from another environment, so that only the wheel is installed. They
# are not yet built for the newest Python, but use only its stable ABI.
# usage: install_wheel PYTHON-VERSION TOOLS-VERSION [CONDA-PACKAGE...]
install_wheel() {
	micromamba create -q -y -p "$FOLDER/python" -c conda-forge "python=$1"
	micromamba create -q -y -p "$FOLDER/tools" -c conda-forge "python=$2" pytest pytest-xdist ipykernel "${@:3}"
	as_user python/bin/python -m venv venv
	echo "$FOLDER/tools/lib/python$2/site-packages" >"venv/lib/python$1/site-packages/tools.pth"
	as_user pip install -q --no-index --no-cache-dir ./*.whl
}

assert_all_works() {
	assert_contains "$(as_user dmprof why -- python -c 'kept = b"x" * (60 << 20)')" '<string>:1'
	as_user python package.py whole

	as_user python -m pytest --dmprof-save base.json test_export.py
	run -1 as_user BRANCH=1 python -m pytest -n 2 --dmprof-base base.json test_export.py
	assert_contains "$output" 'FAILED test_export.py::test_export_streams'
	assert_contains "$output" '1 failed, 1 passed'
	run -1 as_user python -m pytest --dmprof test_limits.py
	assert_contains "$output" '8 failed, 4 passed, 1 xfailed'
	assert_lacks "$output" 'MEMORY PROBLEMS'
	as_user python test_shapes.py >traced.json
	as_user python -m pytest --assert=plain --dmprof-save ours.json test_shapes.py
	jq -es '[.[0].peaks as $traced | .[1].peaks | to_entries[] | .value / $traced[.key] | debug]
		| all(. > 0.95 and . < 1.05)' traced.json ours.json

	as_user python notebook.py >outputs
	assert_contains "$(jq -j '.text // empty' outputs)" '40.0 MiB  line 2: '
	assert_contains "$(jq -j '.text // empty' outputs)" '__main__.rows'
	jq -r '.data["text/html"] // empty' outputs | grep -oP 'base64,\K[^"]*' | base64 -d >graph.svg
	assert_contains "$(<graph.svg)" '>load'
	assert_lacks "$(<graph.svg)" run_cell
	assert_equal "$(jq -r 'select(.execution_count).data["text/plain"] // empty' outputs)" 1

	as_user pip uninstall -qy dmprof
	assert_equal "$(find venv -ipath '*dmprof*' ! -type d ! -name '*-pytest-*.pyc')" '' # pytest's own cache stays.
}

@test "on the oldest Python" {
	install_wheel 3.9 3.9
	assert_all_works
}

@test "on the newest Python" {
	install_wheel 3.15 3.14
	assert_all_works
}

@test "beside pytest-memray" {
	install_wheel 3.12 3.12 pytest-memray
	assert_all_works
}
