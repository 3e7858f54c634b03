/* What a profile holds. Only profile.c, profile_facts.c and profile_ledgers.c include this. */
#pragma once

#include "ledger/members.h"
#include "ledger/profile.h"

struct run_profile {
	run *run;
	service_members *members; /* NULL unless the run is a service's. */
	const char *label;
	bool has_all_history;    /* Since profile_load_history. */
	profile_options options; /* Its paths of lists are from intern(). */
	symbols *table;
	symbol *symbols;
	size_t symbol_count, bucket_count;
	/* These point into symbols or go by bucket, and so start afresh when a run grows. */
	owners *owners;
	callers *callers;           /* Or NULL. */
	bucket_facts **facts;       /* By bucket; NULL until asked for. */
	bool *is_loading;           /* By bucket; NULL until asked for. */
	GHashTable *distinct_facts; /* It owns them. Most stacks differ only further out. */
	GHashTable *caches[2];      /* For each feed, from a policy to its verdicts. */
	GHashTable *type_names;     /* From a bucket's mangled_type pointer to an interned name. */
	bool lacks_buckets;         /* And has said so. */
};

/* Prepares the facts of the run's buckets, which must have been symbolized. */
bool profile_start_facts(run_profile *profile, GError **error);

void profile_forget_facts(run_profile *profile);
