/* The formats of dmprof export. Each writes nothing unless it can write all. */
#pragma once

#include "ledger/profile.h"

#include <stdio.h>

typedef struct {
	run_profile *profile;  /* With SYMBOLS_LINES. */
	const policy *rules;   /* Needed by pprof, by perfetto and for a component. */
	const char *component; /* From intern(); NULL for all. */
	const char
		*first_function; /* From intern(), or NULL. A flame graph leaves out its callers. */
	value_id value;
	uint64_t least;    /* Stacks with less of the value are folded into their parent. */
	bool is_file;      /* The output will not be read through a pipe. */
	bool draws_paths;  /* A flame graph has the paths of a heap graph in place of stacks. */
	bool has_go_types; /* pprof gets the sample types of Go's heap profiles, and addresses. */
	void (*progress)(const char *what, size_t done, size_t total);
	/* May be NULL. A format that reads the chosen ledger puts its FINDINGS_OF_OWNERS there. */
	GPtrArray **advice;
	bool has_seen_component; /* Private. */
} export_request;

/* These write the chosen dump as folded stacks, as a flame graph, and as gzipped profile.proto. */
bool export_folded(FILE *out, export_request *request, GError **error);
bool export_svg(FILE *out, export_request *request, GError **error);
bool export_pprof(FILE *out, export_request *request, GError **error);

/*
 * Writes the dumps up to the chosen one for Valgrind's DHAT viewer. The profile needs its history.
 */
bool export_dhat(FILE *out, export_request *request, GError **error);

/*
 * Writes all dumps, with the run's events, as a Perfetto trace. The value counts live bytes.
 */
bool export_perfetto(FILE *out, export_request *request, GError **error);

/* Writes a classified ledger and its findings as metrics for Prometheus. */
void export_metrics(FILE *out, const memory_ledger *ledger, const GPtrArray *findings);
