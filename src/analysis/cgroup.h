/* A cgroup's account as rows that add up to what it is charged. */
#pragma once

#include "ledger/ledger.h"

typedef struct {
	const char *name;    /* As in tables and JSON. */
	const char *meaning; /* A phrase for people. */
	const char *advice;  /* A sentence for when the row is the largest. */
	uint64_t size_bytes;
	bool is_reclaimable; /* The kernel takes it back before it would kill a process. */
	bool is_optional;    /* Only some accounts have it, so it is left out if it is empty. */
} cgroup_row;

enum {
	CGROUP_ANONYMOUS, /* The index of the first row. */
	CGROUP_ROW_LIMIT = 7,
};

/* Fills rows, and returns how many there are. */
size_t cgroup_make_rows(const cgroup_account *account, cgroup_row rows[CGROUP_ROW_LIMIT]);
