/* Private to the ledger: one policy's verdicts on one run, so that nothing is classified twice. */
#pragma once

#include "ledger/profile.h"

typedef struct verdicts verdicts;

verdicts *verdicts_new(profile *opened, const policy *rules, classifier_feed feed);
void verdicts_free(verdicts *known);

/* Sets the verdict of each entry. */
bool verdicts_apply(verdicts *known, ledger *book, GError **error);
