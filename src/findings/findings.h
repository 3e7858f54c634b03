/*
 * Findings are what dmprof concludes about a run, in sentences. Every output takes them from here,
 * so no two can disagree. An output chooses only which sorts it has room or time for.
 */
#pragma once

#include "analysis/growth.h"

typedef enum {
	TOPIC_ENDED,
	TOPIC_LIMIT,
	TOPIC_LOST,
	TOPIC_GROWS,
	TOPIC_HELD,
	TOPIC_LARGEST,
	TOPIC_FRAGMENTED,
	TOPIC_FREE,
	TOPIC_COPIED,
	TOPIC_HIDDEN, /* What RSS hides or overstates. */
	TOPIC_WASTE,
	TOPIC_UNSEEN, /* Memory that dmprof could not look into. */
	TOPIC_COUNT,
} finding_topic;

const char *finding_topic_name(finding_topic topic);

/* The sorts of findings, as bits of a mask. The first two need no ledger. */
enum {
	FINDINGS_OF_RUN = 1 << 0,      /* How the run ended, and what it lacks as a whole. */
	FINDINGS_OF_COVERAGE = 1 << 1, /* Why the dump's numbers are estimates or incomplete. */
	FINDINGS_OF_OWNERS = 1 << 2, /* Where the function that is charged is not the real user. */
	FINDINGS_OF_KERNEL = 1 << 3, /* The cgroup's limit, and what RSS hides or overstates. */
	FINDINGS_OF_SCANS = 1 << 4,  /* What is lost. A service's need no ledger. */
	FINDINGS_OF_PLACES = 1 << 5, /* Where the memory is, and why. */
	FINDINGS_OF_OTHER_DUMPS = 1 << 6, /* Which other dump is worth a look. */
	FINDINGS_OF_TRENDS = 1 << 7,      /* What grows. They need the trends of findings_judge. */
	FINDINGS_OF_TOTALS = 1 << 8, /* Which processes grow, of those that the trends leave out. */
	FINDINGS_CAVEATS = FINDINGS_OF_RUN | FINDINGS_OF_COVERAGE | FINDINGS_OF_OWNERS,
	FINDINGS_ALL = (1 << 9) - 1,
	/*
	 * Why a leak cannot be ruled out. Only an output that would give an all-clear needs them.
	 */
	FINDINGS_OF_DOUBTS = 1 << 9,
};

typedef struct {
	finding_topic topic;
	unsigned sort;
	GString *text;
	int64_t bytes;           /* The size that it is about, or 0 if that is not known. */
	double bytes_per_second; /* Of a steady leak, and otherwise 0. */
	/* For a claim that something is absent or complete, the bytes that were looked at; or 0. */
	int64_t covered_bytes;
	/*
	 * From intern(), or NULL where they do not apply. function and source are the user's own.
	 */
	const char *process, *function, *source, *holder, *type, *path;
	/*
	 * When that process began and ended, since the epoch. Both are 0 if that does not matter.
	 */
	double begin_seconds, end_seconds;
	/* Of char *: changes to make, as sentences, and commands that work as they are typed. */
	GPtrArray *next;
	/*
	 * The query that shows it, on the dump at one index, less the dump at base if that differs.
	 */
	query evidence;
	size_t dump, base;
	/* If set, the evidence has only the stacks that pass through this function. */
	const char *through;
	/* The size is an estimate, or a part of the evidence that no query can set apart. */
	bool has_other_size;
	/* Where those dumps are, for a reader of another profile. See finding_locate. */
	struct {
		const char *process;
		uint64_t dump_number, base_number;
	} location;
} finding;

/*
 * Sets the location of a finding's evidence, given the run that it was found in, unless it has one.
 */
void finding_locate(finding *found, const run *files);

static inline bool finding_is_command(const char *next)
{
	return g_str_has_prefix(next, "dmprof ");
}

/* Returns a new, empty array that owns the findings that are added to it. */
GPtrArray *findings_new(void);

/* Returns the text with the changes to make, and with the commands too if has_commands. */
char *finding_paragraph(const finding *found, bool has_commands);

/*
 * Returns a new array of finding, the most important first, about a ledger's dump. Those of trends
 * are about all the dumps of the series, and are left out if trends is NULL. Detectors may read a
 * few other dumps, and pass over any that cannot be read.
 */
GPtrArray *findings_collect(const memory_ledger *ledger, const growth *trends, unsigned sorts);

/* Likewise, given an earlier heap graph of the process that is in another run; or NULL. */
GPtrArray *findings_collect_since(const memory_ledger *base, const memory_ledger *ledger,
				  const growth *trends, unsigned sorts);

/*
 * Likewise for all sorts, with the run's trends if its dumps are quick to read. If they are not,
 * nothing is said of its growth, and a finding points to `dmprof growth`.
 */
GPtrArray *findings_collect_quickly(const memory_ledger *ledger);

/*
 * Takes the commands "dmprof WORDS PATH" out of what comes next, for an output that is just that.
 */
void findings_drop_command(GPtrArray *findings, const char *words);

/*
 * Like findings_collect from the heads of the dumps alone, about the run's chosen dump and for this
 * value.
 */
GPtrArray *findings_of_heads(const run *files, value_id value, unsigned sorts);

/* Adds what the scans in these ledgers, one for each process of a service, could not judge. */
void findings_add_unjudged(GPtrArray *findings, const GPtrArray *ledgers);

/* Adds the memory that is in no RSS, and so in no budget or scan. The ledger must count pages. */
void findings_add_outside_rss(GPtrArray *findings, const memory_ledger *ledger);

/*
 * Returns how many of a ledger's bytes are in no recorded block though they may hold some, or 0 if
 * that is not worth a word.
 */
int64_t findings_unseen_bytes(const memory_ledger *ledger);

/* Makes the series that trends are found in, for a report of this value. */
time_series *findings_series_new(const run *files, value_id value);

/* Calls growth_judge for that series. */
growth *findings_judge(const time_series *sums, const run *files, const GArray *offered);
