/* Gathers the findings of a run's processes, from which answer.c draws its conclusion. */
#pragma once

#include "findings/answer.h"

typedef struct {
	const answer_request *request;
	const choice *made;
	bool is_service, has_before;
	GPtrArray *findings, *doubts;
	bool knows_old_blocks; /* Those of the process that is being read, from a snapshot. */
	bool knows_holders;    /* Likewise, from a heap graph. */
	bool has_verdicts;     /* Some process had enough dumps to tell what grows. */
	bool has_live_member;  /* Some process went on after its last dump. */
} inquiry;

/* Returns the value in which the findings are measured. */
value_id inquiry_value(const inquiry *work);

/* These add the findings and doubts of one process, or of a service and its members. */
bool inquiry_read_member(inquiry *work, run_profile *profile, GError **error);
bool inquiry_read_service(inquiry *work, run_profile *profile, GError **error);
