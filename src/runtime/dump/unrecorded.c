#include "runtime/dump/unrecorded.h"

#include "format/format.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/diagnostics.h"
#include "runtime/core/footprint.h"
#include "runtime/dump/folder_access.h"
#include "runtime/dump/status.h"

#include <string.h>
#include <sys/mman.h>

typedef enum {
	NOTE_FREE,
	NOTE_IN_USE,
	NOTE_READY
} note_state;

typedef struct {
	_Atomic note_state state;
	pid_t pid, parent;
	uint16_t cause, error;
	char program[48];
} note;

enum {
	NOTE_COUNT = 4096 / sizeof(note)
};

void unrecorded_start(void)
{
	if (own_pages[OWN_PAGE_UNRECORDED])
		return;
	long page = SYSTEM_CALL(SYS_mmap, NULL, page_size(), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	own_pages[OWN_PAGE_UNRECORDED] = system_failed(page) ? NULL : (void *)page;
}

static note *take_note(note_state wanted)
{
	note *notes = own_pages[OWN_PAGE_UNRECORDED];
	for (size_t i = 0; notes && i < NOTE_COUNT; i++) {
		note_state found = wanted;
		if (LOAD(notes[i].state) == wanted &&
		    atomic_compare_exchange_strong(&notes[i].state, &found, NOTE_IN_USE))
			return &notes[i];
	}
	return NULL;
}

void unrecorded_note(const char *program, pid_t pid, unrecorded_cause cause, int error)
{
	note *added = take_note(NOTE_FREE);
	if (!added)
		return;
	pid_t caller = (pid_t)SYSTEM_CALL(SYS_getpid);
	added->pid = pid;
	added->parent = pid == caller ? (pid_t)SYSTEM_CALL(SYS_getppid) : caller;
	added->cause = cause;
	added->error = error;
	output out = OUTPUT_OVER(added->program);
	output_format(&out, "%s", strrchr(program, '/') ? strrchr(program, '/') + 1 : program);
	output_string(&out);
	STORE(added->state, NOTE_READY);
}

static const char *describe_cause(unrecorded_cause cause)
{
	switch (cause) {
	case UNRECORDED_ENVIRONMENT:
		return "its environment lacked dmprof's LD_PRELOAD or DMPROF_OUTPUT";
	case UNRECORDED_STATIC:
		return "it is statically linked";
	case UNRECORDED_FOREIGN:
		return "it uses musl, or is built for another architecture";
	case UNRECORDED_PRIVILEGED:
		return "it is setuid";
	default:
		return NULL;
	}
}

void unrecorded_write(void)
{
	for (note *found; (found = take_note(NOTE_READY));) {
		/* The child may be less trusted than this process is. */
		char program[sizeof(found->program)] = { 0 }, cause[128];
		memcpy(program, found->program, sizeof(program) - 1);
		output out = OUTPUT_OVER(cause);
		const char *words = describe_cause(found->cause);
		if (words)
			output_format(&out, FORMAT_CAUSE_UNRECORDED "%s", words);
		else
			output_format(&out, "cannot write to the folder: %s",
				      diagnostics_describe(found->error));
		FOLDER_ACCESS();
		status_create_stopped(descriptor_get(DESCRIPTOR_FOLDER), program, found->pid,
				      found->parent, output_string(&out));
		STORE(found->state, NOTE_FREE);
	}
}
