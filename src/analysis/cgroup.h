/* A cgroup's account as rows that add up to what it is charged. */
#pragma once

#include "ledger/ledger.h"

typedef struct {
	const char *name;    /* As in tables and JSON. */
	const char *meaning; /* A phrase for people. */
	const char *advice;  /* A sentence for when the row is the largest. */
	uint64_t size_bytes;
} cgroup_row;

enum {
	CGROUP_ANONYMOUS,
	CGROUP_PAGE_CACHE,
	CGROUP_SHARED,
	CGROUP_KERNEL,
	CGROUP_OTHER,
	CGROUP_ROW_COUNT,
};

void cgroup_make_rows(const cgroup_account *account, cgroup_row rows[CGROUP_ROW_COUNT]);
