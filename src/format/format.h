/* Names and constants that a run's writer and its reader share. dmprof-dump(5) has the format. */
#pragma once

#include <stdint.h>

#define FORMAT_VERSION 1
/* The version of .names and .stacks files, which have packed lines from 2 on. */
#define FORMAT_PACKED_VERSION 2

#define FORMAT_DUMP_HEADER "heap profile: DUMP_DEEP_5"
#define FORMAT_NAMES_HEADER "dmprof names"
#define FORMAT_STACKS_HEADER "dmprof stacks"
#define FORMAT_EVENTS_HEADER "dmprof events"
#define FORMAT_STATUS_HEADER "dmprof status"

/* Followed by a user's id, it names the subfolder for processes that became that user. */
#define FORMAT_USER_FOLDER_PREFIX "uid-"

/* The Cause in a .status file of a recording that stopped only because the user asked it to. */
#define FORMAT_CAUSE_DETACHED "dmprof detached"
/* The Cause of a program that ran without the library begins so. */
#define FORMAT_CAUSE_UNRECORDED "not recorded: "

/* In REGIONS, the kind of the allocator's memory, which the ledger splits into the heap kinds. */
#define FORMAT_KIND_ALLOCATOR "allocator"
/* Such a piece of a built-in allocator is named by the allocator, this, and its module. */
#define FORMAT_BUILT_INTO " in "
/* A cause there that may not hold in a recording from the start, which has more ways to patch. */
#define FORMAT_UNFAMILIAR_CODE "it has unfamiliar code or a breakpoint"

/* In REGIONS, a TEXT field that repeats the last one that was not empty. */
#define FORMAT_DITTO "\\"

/* Buckets that every run has: mmap buckets of one made-up frame each. */
#define FORMAT_BUCKET_ALLOCATOR 1
#define FORMAT_BUCKET_PROFILER 2
/* In STACKTRACES, the malloc bucket that stands for all the rows of SMALL_ROWS. */
#define FORMAT_BUCKET_SMALL 16777216

/* A dump that is so much lower than the highest can still be taken for the peak. */
#define FORMAT_PEAK_TOLERANCE_PERCENT 5

/* A run, and the runs that it builds on through its Inherits key, are at most so many. */
#define FORMAT_GENERATION_LIMIT 16

/* No mapping has an address from here on: these frames are made up, or of a reused address. */
#define FORMAT_UNMAPPABLE_START UINT64_C(0x4000000000000000)

#define FORMAT_FRAME_ALLOCATOR "[allocator]"
#define FORMAT_FRAME_PROFILER "[profiler]"
#define FORMAT_FRAME_CUT "[cut]"
#define FORMAT_FRAME_SMALL "[small]"
/* The frames outside this one are of the Python thread that was waiting for the work. */
#define FORMAT_FRAME_WAITING "[waiting]"

/* The script frame for an import in Python has this file, and this prefix before the module. */
#define FORMAT_IMPORT_FILE "<frozen importlib._bootstrap>"
#define FORMAT_IMPORT_PREFIX "import "

/* How far the search of glibc's lists of free chunks got. */
typedef enum {
	FREE_SEARCH_NONE,  /* There was none, or it found no arena. */
	FREE_SEARCH_PART,  /* It may have missed free pages. */
	FREE_SEARCH_PAGES, /* It found the free pages, but not all the holes in other pages. */
	FREE_SEARCH_ALL,
} free_search;

/* Returns the value of a dump's FreeSearch key. */
static inline const char *free_search_name(free_search reach)
{
	static const char *const names[] = { "none", "part", "pages", "all" };
	return names[reach];
}

/* The rows of GLOBAL_STATS that class mappings by their path. */
typedef enum {
	MAPPING_FILE_EXEC,
	MAPPING_FILE_NONEXEC,
	MAPPING_ANONYMOUS,
	MAPPING_STACK,
	MAPPING_OTHER,
	MAPPING_CLASS_COUNT,
} mapping_class;

static inline const char *mapping_class_name(mapping_class class)
{
	static const char *const names[MAPPING_CLASS_COUNT] = {
		"file-exec", "file-nonexec", "anonymous", "stack", "other",
	};
	return names[class];
}

/* permissions is as in /proc/PID/maps ("r-xp"), and path is "" for an anonymous mapping. */
static inline mapping_class mapping_class_of(const char *path, const char *permissions)
{
	if (path[0] == '/')
		return permissions[2] == 'x' ? MAPPING_FILE_EXEC : MAPPING_FILE_NONEXEC;
	if (path[0] == '\0')
		return MAPPING_ANONYMOUS;
	return __builtin_strcmp(path, "[stack]") == 0 ? MAPPING_STACK : MAPPING_OTHER;
}

/* An empty file, which says that a process has begun while the disk was nearly full. */
#define FORMAT_FULL_MARKER "dmprof.full"
