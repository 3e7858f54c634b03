# Puts the package of the source tree, and its entry point, where Python finds them.

load ../common

export PYTHONPATH=$SOURCE/src/python:$BUILD/python PYTHONDONTWRITEBYTECODE=1

# usage: need_module NAME
need_module() {
	/usr/bin/python3 -c "import importlib.util, sys; sys.exit(not importlib.util.find_spec('$1'))" ||
		skip "Python has no $1"
}
