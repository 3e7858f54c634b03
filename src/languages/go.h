/* The places of Go's areas in go_runtime. ledger/go_heap.h divides its heap among them. */
#pragma once

#include "languages/languages.h"

typedef enum {
	GO_AREA_HEAP, /* The objects, where no profile tells whose they are. */
	GO_AREA_NEW,
	GO_AREA_GARBAGE,
	GO_AREA_FREE,
	GO_AREA_STACKS,
} go_area;
