/*
 * A run made ready for reports: symbolized once, with each bucket's owner and component worked out
 * when first needed and then kept. It gives the ledger of any of the run's dumps.
 *
 * The run may be a service's (run/service.h). Its buckets are then those of all its processes, and
 * its dumps are moments, whose ledgers only profile_ledger can build.
 */
#pragma once

#include "languages/languages.h"
#include "ledger/code_site.h"
#include "ledger/ledger.h"
#include "ledger/selection.h"
#include "policy/caller.h"
#include "run/run.h"

typedef struct {
	choice_request choice; /* Its value must not be a time. */
	symbols_options symbols;
	/* Owners, and policies for which policy_needs_lines, are only right with SYMBOLS_LINES. */
	symbols_detail detail;
	/* Read the run's history too, so that stacks that were never live have buckets. */
	bool with_history;
	const char *wrappers_path;
	/* As callers_new() takes them. With neither, no code is the user's own. */
	const char *libraries_path, *own_expression;
	const row_selection *selection; /* It must outlive the profile; or NULL. */
} profile_options;

/*
 * Opens and symbolizes the run at path, which is a dump or a folder. The strings of
 * options->symbols must outlive the profile.
 */
run_profile *profile_open(const char *path, const profile_options *options, GError **error);

/* Opens a dump of another process with the same options. */
run_profile *profile_open_beside(const run_profile *profile, const char *path, GError **error);

void profile_free(run_profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(run_profile, profile_free)

/*
 * For a profile whose choice follows a folder and starts a series: takes in what has changed there,
 * as run_update does, and symbolizes the new addresses. Ledgers, facts and symbols from before must
 * not be used again; groups and stack trees stay valid. After a failure, it can only be freed.
 */
bool profile_update(run_profile *profile, bool *has_changed, GError **error);

/* Returns the value that the profile was opened for. */
value_id profile_value(const run_profile *profile);

/* Returns the selection that the profile was opened with if that leaves memory out, or NULL. */
const row_selection *profile_selection(const run_profile *profile);

/* Tells whether the selection hides a frame. */
bool profile_hides(const run_profile *profile, const symbol *address, const source_frame *frame);

/* Reads all the history, and keeps it up to date. What profile_update says of ledgers applies. */
bool profile_load_history(run_profile *profile, GError **error);

/* Frees a history that the profile was not opened with. */
void profile_drop_history(run_profile *profile);

/* Returns the run's files, which the profile owns. */
const run *profile_run(const run_profile *profile);

/* Returns the NAME.PID of the run's process, from intern(). */
const char *profile_label(const run_profile *profile);

/*
 * Reads the run's dump of this index into a ledger that owns it, and classifies the entries
 * unless rules is NULL. Ledgers borrow the profile; the profile borrows every policy it is given.
 * The dump no longer has the rows of heap blocks, since the entries stand for them. It fails if the
 * dump lacks the value. A value of the history needs a profile that has its history.
 */
memory_ledger *profile_ledger(run_profile *profile, size_t dump_index, value_id value,
			      const policy *rules, GError **error);

/* Likewise for the dump and the value that the profile was opened for. */
memory_ledger *profile_chosen_ledger(run_profile *profile, const policy *rules, GError **error);

/*
 * Returns an unclassified ledger with an entry for each stack that had got a block from malloc or a
 * pool by the dump of this index. Only the values of the history are set. It borrows loaded,
 * which is that dump. The profile needs its history.
 */
memory_ledger *profile_allocated(run_profile *profile, size_t dump_index, const dump *loaded,
				 GError **error);

/* Tells whether the run counted temporary allocations. The profile needs its history. */
bool profile_has_temporary(const run_profile *profile);

/* Fails, and says why, if this dump of the run does not hold the value. */
bool profile_check_value(const run_profile *profile, const dump *loaded, value_id value,
			 GError **error);

/* Reads the run's dump at this index, for a caller that builds several ledgers from one dump. */
dump *profile_load_dump(run_profile *profile, size_t dump_index, GError **error);

/* Builds an unclassified ledger that borrows the dump. */
memory_ledger *profile_build_ledger(run_profile *profile, const dump *loaded);

/* Sets the verdict of each entry by this policy, which must outlive the profile. */
bool profile_classify(memory_ledger *ledger, const policy *rules, classifier_feed feed,
		      GError **error);

/* Returns the symbols of the run's distinct addresses, in the order of its buckets' addresses. */
const symbol *profile_symbols(const run_profile *profile, size_t *count);

typedef struct {
	const symbol *symbols;
	const uint32_t *frames; /* Indexes into symbols, innermost first. */
	uint32_t depth;
} call_stack;

static inline const symbol *call_stack_symbol(call_stack stack, uint32_t depth)
{
	return &stack.symbols[stack.frames[depth]];
}

/* Tells whether the runtime left frames out of a stack, to bound its own memory. */
bool call_stack_is_cut(call_stack stack);

/* Returns the outermost call of a frame's function, which is that frame unless it is recursive. */
owner_frame call_stack_find_outermost(call_stack stack, owner_frame inner);

/* Returns the stack of a ledger entry's bucket. Its depth is 0 if the entry has no stack. */
call_stack profile_stack(const run_profile *profile, uint32_t bucket);

/*
 * What is known of a bucket. Its owner is the innermost frame that is not an allocation wrapper.
 * The strings are from intern(), or are NULL if unknown.
 */
typedef struct {
	owner_frame owner;
	const char *function, *source, *module; /* Of the owner. The source is PATH:LINE. */
	const char *thread, *context, *pool;
	/* The innermost frame in the user's own code, or the owner if has_own_caller is false. */
	owner_frame caller;
	const char *caller_function, *caller_source;
	bool has_own_caller;
	/* The caller is a Python line that waited for native code, and its name is marked so. */
	bool was_waiting;
	const code_site *caller_site; /* Private to profile_caller_site. */
	/*
	 * If the memory is in a runtime's area, that name is the function, and there is no source.
	 * It is the caller too, unless the stack has the user's own code and the area is no heap.
	 */
	const runtime_area *area;
	const runtime_area *heap; /* The area, if that is a heap. */
} bucket_facts;

/* Returns the facts of a ledger entry's bucket. They are all NULL if the entry has no stack. */
const bucket_facts *profile_facts(run_profile *profile, uint32_t bucket);

/* Returns the area of a language runtime that an entry is in, or NULL. */
const runtime_area *ledger_entry_area(const memory_ledger *ledger, const ledger_entry *entry);

/* Tells whether a bucket's stack is inside an import or a dlopen. */
bool profile_is_loading(run_profile *profile, uint32_t bucket);

/* Returns a bucket's caller with its line, or NULL. */
const code_site *profile_caller_site(run_profile *profile, uint32_t bucket);

/* Returns the next frame outwards that could be an owner. Its address is NULL if there is none. */
owner_frame profile_outer_frame(run_profile *profile, uint32_t bucket, owner_frame at);

/*
 * Returns the next frame outwards that has a name and is in the user's own code, or in any code if
 * the bucket's stack has none of the user's. Its address is NULL if there is none.
 */
owner_frame profile_next_caller(run_profile *profile, uint32_t bucket, owner_frame at);

/* Returns a frame's PATH:LINE, from intern(), or NULL. */
const char *profile_frame_source(const source_frame *frame);

/* Returns the description of an entry against which this policy's rules are matched. */
classifier_subject profile_subject(run_profile *profile, const ledger_entry *entry,
				   const policy *rules);
