/* Prints the result of dmprof growth. */
#pragma once

#include "findings/findings.h"

#include <stdio.h>

/* The findings that the output has. */
#define GROWTH_FINDINGS                                                                            \
	(FINDINGS_CAVEATS | FINDINGS_OF_KERNEL | FINDINGS_OF_TRENDS | FINDINGS_OF_TOTALS)

/*
 * Prints each row's verdict, rate and sparkline. last is the ledger of the last dump that counts.
 */
void growth_print_table(FILE *out, const growth *found, const memory_ledger *last,
			const GPtrArray *findings);

/* Prints each row's verdict, rate and whole series as one JSON object. */
void growth_print_json(FILE *out, const growth *found, const memory_ledger *last,
		       const GPtrArray *findings);
