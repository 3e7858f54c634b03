/*
 * DIR/dmprof.lines: the functions, files and lines that `record` looked up as it ended, so that
 * they outlive the binaries. Calls are listed by module and offset, and so one file serves every
 * process of the folder. dmprof-dump(5) has the format.
 */
#pragma once

#include "run/parse/code_map.h"

#define SAVED_LINES_NAME "dmprof.lines"

typedef enum {
	SAVED_NAME,  /* The module had DWARF, which was not read. */
	SAVED_CALL,  /* A debug file that is found later may say more. */
	SAVED_WHOLE, /* It is all that the module's DWARF says, so that need not be read again. */
} saved_detail;

/* What is known of one return address. The strings are from intern(). */
typedef struct {
	saved_detail detail;
	uint32_t frame_count; /* At least one. */
	/* Innermost first. The last is the containing function, whose name is NULL if unknown. */
	source_frame frames[];
} saved_call;

typedef struct saved_lines saved_lines;

saved_lines *saved_lines_new(void);

/*
 * Reads the file of a run's folder; for a uid-N subfolder, that of the folder above. The result is
 * empty if there is no file, and also, with a warning, if it is damaged. Callers share the
 * result while the file stays the same.
 */
saved_lines *saved_lines_load(const char *folder);
void saved_lines_free(saved_lines *saved);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(saved_lines, saved_lines_free)

/*
 * module_id is from module_identity(), and offset is the ELF file's address. Returns NULL if none.
 */
const saved_call *saved_lines_find(const saved_lines *saved, const char *module_id,
				   uint64_t offset);

/* Copies frames as the call at offset, in place of any earlier one. */
void saved_lines_set(saved_lines *saved, const char *module_id, uint64_t offset,
		     const source_frame *frames, size_t count, saved_detail detail);

/* Writes the folder's file, keeping the calls that other recordings have put there. */
bool saved_lines_write(saved_lines *saved, const char *folder, GError **error);

/*
 * Writes the file of saved_lines_load, if calls have been set since. The file, or the folder if
 * there is none yet, must be this user's own. A failure costs only time, and so is not reported.
 */
void saved_lines_update(saved_lines *saved);
