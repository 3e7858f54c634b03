#include "runtime/python/imports.h"

#include "format/format.h"
#include "runtime/python/code.h"
#include "runtime/script/script_frames.h"

#include <string.h>

enum {
	TYPE_IS_STRING = 1 << 28
};

/* Whether a path has a folder such as lib/python3.12, where prefix is what leads to the version. */
static bool has_versioned_folder(const char *path, const char *prefix)
{
	const char *found = strstr(path, prefix);
	if (!found)
		return false;
	found += strlen(prefix);
	return found[strspn(found, "0123456789.t")] == '/';
}

/* policies/libraries.txt must list all of these, so that no report calls them the user's own. */
static bool is_library(const char *file)
{
	return strstr(file, "<frozen ") == file || strstr(file, "/site-packages/") ||
	       strstr(file, "/dist-packages/") || has_versioned_folder(file, "/lib/python3") ||
	       has_versioned_folder(file, "/lib64/python3");
}

code_role python_code_role(const char *function, const char *file)
{
	if (!is_library(file))
		return CODE_OWN;
	if (!strcmp(function, "_find_and_load") && !strcmp(file, FORMAT_IMPORT_FILE))
		return CODE_IMPORT;
	return strcmp(function, "<module>") ? CODE_LIBRARY : CODE_LIBRARY_MODULE;
}

bool python_is_in_library(known_extension *last, uint64_t address)
{
	if (range_holds(last->addresses, address))
		return last->is_library;
	for (const module *known = modules_oldest(); known; known = LOAD(known->newer)) {
		address_range addresses = { known->start + known->alias,
					    known->end + known->alias };
		if (range_holds(addresses, address)) {
			*last = (known_extension){ addresses, is_library(known->path) };
			return last->is_library;
		}
	}
	return false;
}

const void *python_imported_name(const python_layout *layout, uintptr_t frame)
{
	if (python_untagged(PYTHON_FIELD(uintptr_t, frame, layout->code)) !=
	    LOAD(python.import_code))
		return NULL;
	/* The name is the function's first argument. */
	uintptr_t name = python_untagged(PYTHON_FIELD(uintptr_t, frame, layout->locals));
	const void *type = name ? PYTHON_MEMBER(const void *, layout, name, PYTHON_TYPE) : NULL;
	return type && PYTHON_MEMBER(uint64_t, layout, type, PYTHON_TYPE_FLAGS) & TYPE_IS_STRING
		       ? (const void *)name
		       : NULL;
}

uint64_t python_import_address(const python_layout *layout, const void *name)
{
	char function[160] = FORMAT_IMPORT_PREFIX;
	size_t length = strlen(FORMAT_IMPORT_PREFIX);
	python_copy_text(layout, name, function + length, sizeof(function) - length);
	return script_frame_address(script_name(function), script_name(FORMAT_IMPORT_FILE), 0,
				    false);
}
