#include "runtime/ruby/places.h"

#include "capture/write/dump_text.h"
#include "runtime/script/script_frames.h"
#include "runtime/unwind/unwind.h"

#include <string.h>

/* The low bits of an object's first word. */
enum {
	TYPE_MASK = 0x1f,
	TYPE_CLASS = 0x02,
	TYPE_MODULE = 0x03,
	TYPE_STRING = 0x05,
	TYPE_INCLUDED_MODULE = 0x1c,
	INTERNAL_TYPE_SHIFT = 12,
	INTERNAL_TYPE_METHOD = 6,
	STRING_IS_SEPARATE = 1 << 13,
	EMBEDDED_LENGTH_SHIFT = 14, /* Before 3.2. */
};

enum {
	/* Before it, a class kept its name in a table that the allocation might be resizing. */
	FIRST_VERSION_FOR_CLASSES = 303,
	CLASS_NAME_BYTES = 256,
	METHOD_NAME_BYTES = 256
};

static uintptr_t word_of(ruby_value object, size_t index)
{
	return ((const uintptr_t *)object)[index];
}

/* Returns 0 for an immediate. nil is 8 before 3.2. */
static unsigned type_of(ruby_value value)
{
	return value % 8 || value <= 8 ? 0 : word_of(value, 0) & TYPE_MASK;
}

/* Copies a string with a closing zero, cut between characters to fit. Returns its end. */
static char *copy_text(ruby_value string, char *text, size_t capacity_bytes)
{
	uintptr_t flags = word_of(string, 0);
	bool is_old = ruby.version < 302 && !(flags & STRING_IS_SEPARATE);
	size_t length = is_old ? flags >> EMBEDDED_LENGTH_SHIFT & 31 : word_of(string, 2);
	const char *bytes = flags & STRING_IS_SEPARATE ? (const char *)word_of(string, 3)
						       : (const char *)string + (is_old ? 16 : 24);
	if (length >= capacity_bytes)
		for (length = capacity_bytes - 1; length && (bytes[length] & 0xc0) == 0x80;)
			length--;
	memcpy(text, bytes, length);
	text[length] = 0;
	return text + length;
}

/* Any other frame is the code of a file, a class body, or a block outside any method. */
static bool is_method(ruby_value frame)
{
	return (word_of(frame, 0) >> INTERNAL_TYPE_SHIFT & 15) == INTERNAL_TYPE_METHOD;
}

/* Writes "Class#" or "Class.", or nothing for a top-level method or a class with no name. */
static char *copy_class(ruby_value method, char *text)
{
	ruby_value class = word_of(method, 1);
	if (type_of(class) == TYPE_INCLUDED_MODULE)
		class = word_of(class, 1);
	/* Of true and false, only false is 0. */
	bool is_singleton = ruby.call.is_singleton(method);
	if (is_singleton)
		class = ruby.call.attached_object && class == word_of(method, 1)
				? ruby.call.attached_object(class)
				: 0;
	if (type_of(class) != TYPE_CLASS && type_of(class) != TYPE_MODULE)
		return text;
	ruby_value name = ruby.call.class_name(class);
	if (type_of(name) != TYPE_STRING)
		return text;
	char *end = copy_text(name, text, CLASS_NAME_BYTES);
	/* A name that begins with # has an address in it, which differs from run to run. */
	if (text[0] == '#' || (!is_singleton && strcmp(text, "Object") == 0))
		return text;
	*end++ = is_singleton ? '.' : '#';
	return end;
}

static uint64_t name_frame(char *text, size_t capacity_bytes, ruby_value frame, int line)
{
	copy_text(ruby.call.path(frame), text, capacity_bytes);
	if (strncmp(text, "<internal:", strlen("<internal:")) == 0)
		return 0;
	bool is_own = !strstr(text, "/lib/ruby/") && !strstr(text, "/gems/");
	/* Ruby gives code that a method evaluates that method's file, but its own line. */
	bool is_evaluated =
		is_method(frame) && line > 0 && line < (intptr_t)ruby.call.first_line(frame) / 2;
	const char *file = script_name(is_evaluated ? "(eval)" : text);
	char *end = is_method(frame) && ruby.version >= FIRST_VERSION_FOR_CLASSES
			    ? copy_class(frame, text)
			    : text;
	copy_text(ruby.call.label(frame), end, METHOD_NAME_BYTES);
	return script_frame_address(script_name(text), file, line > 0 ? line : 0, is_own)
		       ?: MADE_UP_FRAME(MADE_UP_CUT);
}

uint64_t ruby_place_of(ruby_places *places, ruby_value frame, int line, size_t collection)
{
	ruby_value label = ruby.call.label(frame);
	if (type_of(label) != TYPE_STRING)
		return 0;
	ruby_value path = ruby.call.path(frame);
	if (type_of(path) != TYPE_STRING)
		return 0;
	/* The names join the key, since a slot can be swept and reused within one collection. */
	uint64_t key = key_mix(key_mix(frame, line + (collection << 32)) + label, path);
	__auto_type known = &places->known[key % RUBY_PLACE_COUNT];
	if (known->key != key) {
		known->address = name_frame(places->text, sizeof(places->text), frame, line);
		known->key = key;
	}
	return known->address;
}
