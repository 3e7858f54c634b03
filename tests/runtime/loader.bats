#!/usr/bin/env bats
# Libraries that come and go. make stress repeats this file.

load ../common
load common

@test "dlopen and dlclose during dumps" {
	assert_unharmed --interval 0.01 -- "$PROGRAMS/loader" during-dumps
	assert_live in_first_plugin 300 3000
	assert_live in_second_plugin 300 3000
}

@test "allocation inside a dl_iterate_phdr callback" {
	assert_unharmed -- "$PROGRAMS/loader" iterating
	assert_live in_callback 20 200
}

@test "RUNPATH and ORIGIN are still the caller's" {
	assert_unharmed -- "$PROGRAMS/loader" origin
	assert_live in_first_plugin 1 1000
	assert_live in_second_plugin 1 2000
}

@test "libraries with TLS" {
	assert_unharmed -- "$PROGRAMS/loader" tls
	assert_live in_first_plugin 20 2000
}

@test "RTLD_DEEPBIND, whose calls would pass us by" {
	assert_unharmed -- "$PROGRAMS/loader" deep-binding
	assert_live in_second_plugin 1 2000
	assert_live in_first_plugin 0 0
}

@test "a library that is unloaded keeps its names when another is loaded at its address" {
	DMPROF_CHECK_STACKS=1 assert_unharmed -- "$PROGRAMS/loader" replaced
	assert_live in_first_plugin 5 5000
	assert_live in_second_plugin 5 10000
	assert_stacks_agree
}
