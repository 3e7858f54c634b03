/* Finds the method, file and line of a Ruby frame, and caches them for the thread. */
#pragma once

#include "runtime/ruby/interpreter.h"

enum {
	RUBY_PLACE_COUNT = 2048
};

/* It starts out zeroed. */
typedef struct {
	struct {
		uint64_t key, address;
	} known[RUBY_PLACE_COUNT];
	char text[1024];
} ruby_places;

/*
 * Returns the address of the script frame for what rb_profile_frames() has just given. Returns 0
 * for a method that is built into Ruby, whether it is written in C or in Ruby. collection is the
 * count of garbage collections, after each of which an address may be another object's.
 */
uint64_t ruby_place_of(ruby_places *places, ruby_value frame, int line, size_t collection);
