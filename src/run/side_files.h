/* Reads the numbered files that stand beside a run's dumps, and warns of those that are missing. */
#pragma once

#include "run/run.h"

/* Counts the files of one suffix that a run should have and lacks, to warn of them once. */
typedef struct {
	const char *suffix, *effect;
	uint64_t first_number, count;
} gaps;

void gaps_add(gaps *missing, uint64_t first_number, uint64_t count);
void gaps_warn(const gaps *missing, const run *files);

typedef struct {
	const char *suffix, *effect_if_missing;
	bool is_classic; /* Chromium's runs have these too. */
	bool (*parse)(void *target, cursor at, GError **error);
} side_files;

/* Parses the files with these numbers into target, in order. */
bool side_files_load(const run *files, const side_files *sort, void *target, uint64_t first_number,
		     uint64_t last_number, GError **error);

/* Reads what a forked child's run builds on. If that is gone, it warns and sets *is_missing. */
bool side_files_load_inherited(const run *files, const side_files *sort, void *target,
			       bool *is_missing, GError **error);
