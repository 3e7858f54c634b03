#!/usr/bin/env bats
# A few random programs. `make stress` runs thousands.

load ../common

@test "random programs do the same alone, recorded and attached to" {
	/usr/bin/python3 -B "$SOURCE/tests/random/seeds.py" --dmprof "$BUILD/dmprof" \
		--program "$BUILD/tests/random/program/program" 1-24
}

@test "the same with an allocator built in" {
	/usr/bin/python3 -B "$SOURCE/tests/random/seeds.py" --dmprof "$BUILD/dmprof" \
		--program "$BUILD/tests/random/program/with-jemalloc" 25-36
}
