/*
 * The ledger: one dump's memory as entries that never overlap and that add up to its total. Every
 * report is a grouping of it. profile.h makes ledgers, dimension.h describes an entry, and group.h
 * adds entries up.
 *
 * Every string here is from intern(), so names compare by pointer, even across runs.
 */
#pragma once

#include "base/index_map.h"
#include "policy/classifier.h"
#include "run/parse/dump.h"

/*
 * An entry's bucket is BUCKET_NONE if no stack is charged for it, and BUCKET_MISSING if the dump
 * names a bucket that no file defines.
 */
#define BUCKET_NONE INDEX_NONE
#define BUCKET_MISSING (INDEX_NONE - 1)

/* The component of an entry whose bucket is missing, and the rule of one that no rule named. */
#define COMPONENT_NO_BUCKET "no-bucket"
#define RULE_NONE UINT32_MAX

typedef struct closed_heap closed_heap;

/* What most entries of a large ledger lack or have in common, and so keep apart. */
typedef struct {
	/* Both are NULL for heap blocks. The path is "" for an anonymous mapping. */
	const char *mapped_path, *mapped_permission;
	uint64_t mapped_start;
	uint64_t is_unreserved; /* It was mapped with MAP_NORESERVE. */
	/*
	 * A binary entry's module, a stack entry's thread, or heap-free's built-in allocator; or
	 * NULL.
	 */
	const char *belongs_to;
	const closed_heap
		*heap;       /* The one that the mapping is part of (closed_heaps.h), or NULL. */
	const char *process; /* NAME.PID in a ledger of several processes; otherwise NULL. */
	/*
	 * In a scanned dump, what keeps the blocks reachable; see holders.h. Otherwise both are 0.
	 */
	const char *holder_word;
	const char *type, *steps, *also; /* As in dump_holding. */
	type_traits traits;
	uint32_t holder_bucket; /* 1 more than the index of the bucket that names it. */
	/*
	 * For a thread's stack, 1 more than the index of the bucket that created the thread; or 0.
	 */
	uint32_t creator;
} entry_details;

extern const entry_details ledger_no_details;

typedef struct {
	memory_kind kind;
	uint32_t bucket; /* An index into the run's buckets, or one of the two values above. */
	const entry_details *details; /* Never NULL. They last as long as the ledger. */
	/*
	 * Read amounts with ledger_entry_amount. The first five also have names, for the code that
	 * builds a ledger. Private and proportional bytes are kept as the sharing that they follow
	 * from, so that they stay right when resident bytes move between entries.
	 */
	union {
		uint64_t amounts[VALUE_LEDGER_COUNT];
		struct {
			uint64_t resident_bytes;
			sharing sharing; /* All zeros if the dump does not know. */
			uint64_t virtual_bytes;
			uint64_t blocks; /* Live blocks, or live mappings. */
		};
	};
	uint64_t lazy_free_bytes; /* Of resident_bytes: given back with MADV_FREE. An estimate. */
	uint64_t error_bytes; /* The standard deviation of resident_bytes, if it is an estimate. */
	/* Set by profile_classify. The component is NULL if no rule matched. */
	classifier_verdict verdict;
} ledger_entry;

G_STATIC_ASSERT(offsetof(ledger_entry, blocks) == offsetof(ledger_entry, amounts[VALUE_BLOCKS]));

typedef struct run_profile run_profile;

typedef struct {
	run_profile *profile;
	const dump *dump;
	size_t dump_index;  /* Its place in the profile's run. */
	GArray *entries;    /* Of ledger_entry. */
	GPtrArray *details; /* Owns those of the entries. */
	value_id value;     /* The one that it was read for. It is not a time, and never changes. */
	/* The factor by which heap rows were scaled down to fit the allocator's memory, or 1. */
	double heap_scale;
	/* The heap that the allocator's known memory cannot hold, which was taken from unknown. */
	uint64_t unrecognized_heap_bytes;
	/* If set, this dump is freed with the ledger. */
	dump *owned_dump;
} memory_ledger;

void ledger_free(memory_ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(memory_ledger, ledger_free)

/* Frees the entries, for a caller that still needs the dump. */
void ledger_clear(memory_ledger *ledger);

static inline ledger_entry *ledger_entry_at(const memory_ledger *ledger, size_t index)
{
	return &g_array_index(ledger->entries, ledger_entry, index);
}

/* Tells whether the entry's bucket is a valid index into the run's buckets. */
static inline bool ledger_entry_has_stack(const ledger_entry *entry)
{
	return entry->bucket < BUCKET_MISSING;
}

/* Returns the bucket in whose stack the entry's caller is looked for. */
static inline uint32_t ledger_entry_calling_bucket(const ledger_entry *entry)
{
	return entry->details->creator ? entry->details->creator - 1 : entry->bucket;
}

/* Returns the module, thread or path that tells apart entries with no stack, or NULL. */
static inline const char *ledger_entry_place(const ledger_entry *entry)
{
	const char *name = entry->details->belongs_to ?: entry->details->mapped_path;
	return name && *name ? name : NULL;
}

/* Returns how much of a value, which must not be a time, the entry holds. */
static inline uint64_t ledger_entry_amount(const ledger_entry *entry, value_id value)
{
	if (value != VALUE_PRIVATE && value != VALUE_PROPORTIONAL)
		return entry->amounts[value];
	return entry->resident_bytes - entry->sharing.shared_bytes +
	       (value == VALUE_PROPORTIONAL ? entry->sharing.share_bytes : 0);
}

/* Returns the variance of that amount. An estimate has the same relative error in every value. */
static inline double ledger_entry_variance(const ledger_entry *entry, value_id value)
{
	if (!entry->error_bytes || !entry->resident_bytes)
		return 0;
	double error = (double)entry->error_bytes *
		       ((double)ledger_entry_amount(entry, value) / (double)entry->resident_bytes);
	return error * error;
}

/* A set of kinds is a mask of these. */
#define KINDS(kind) (1U << (kind))
#define KINDS_ALL (KINDS(KIND_COUNT) - 1)
#define KINDS_PROGRAM (KINDS_ALL & ~KINDS(KIND_PROFILER))
#define KINDS_BLOCKS (KINDS(KIND_HEAP) | KINDS(KIND_HEAP_SLACK))

/* Returns the summed size of the entries whose kind is in this mask of KINDS. */
extent ledger_sum(const memory_ledger *ledger, unsigned kinds);

/* Likewise returns the sum of a value. */
int64_t ledger_amount(const memory_ledger *ledger, value_id value, unsigned kinds);

/* Returns a copy of an entry without its lazily freed pages. */
ledger_entry ledger_entry_less_lazy_free(const ledger_entry *entry);

/*
 * Makes an empty ledger that borrows its arguments. The functions from here on are for building
 * one.
 */
memory_ledger *ledger_new(run_profile *owner, const dump *loaded);

/* Appends an entry whose other fields are zero. The pointer is valid until the next is added. */
ledger_entry *ledger_add(memory_ledger *ledger, memory_kind kind, uint32_t bucket, extent size);

/* Gives an entry a copy of these details. */
void ledger_set_details(memory_ledger *ledger, ledger_entry *entry, entry_details details);

/* Returns the details of an entry that lies in this mapping, with no others set. */
entry_details ledger_mapping_details(const dump_mapping *mapping);

/* Moves all the entries of source to the end of ledger. */
void ledger_take_entries(memory_ledger *ledger, memory_ledger *source);

/*
 * If the resident bytes of these kinds exceed limit_bytes, scales them to add up to exactly that.
 */
void ledger_fit(memory_ledger *ledger, unsigned kinds, uint64_t limit_bytes);

/* Drops the entries that hold nothing. */
void ledger_prune(memory_ledger *ledger);

/* Returns amount * part / whole, rounded down, or 0 if whole is 0. */
static inline uint64_t ledger_pro_rata(uint64_t amount, uint64_t part, uint64_t whole)
{
	return whole ? (uint64_t)((unsigned __int128)amount * part / whole) : 0;
}

/* Subtracts part from whole, in both sizes, without going below 0. */
static inline extent extent_less(extent whole, extent part)
{
	return (extent){ whole.virtual_bytes - MIN(part.virtual_bytes, whole.virtual_bytes),
			 whole.resident_bytes - MIN(part.resident_bytes, whole.resident_bytes) };
}

static inline void extent_add(extent *sum, extent part)
{
	sum->virtual_bytes += part.virtual_bytes;
	sum->resident_bytes += part.resident_bytes;
}

static inline void sharing_add(sharing *sum, sharing part)
{
	sum->shared_bytes += part.shared_bytes;
	sum->share_bytes += part.share_bytes;
}
