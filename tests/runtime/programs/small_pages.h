/*
 * For a program whose resident bytes are counted. It starts without transparent huge pages, with
 * which many kernels would make more resident than it touches.
 */
#pragma once

#include <sys/prctl.h>

__attribute__((constructor)) static void forbid_huge_pages(void)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

static inline void allow_huge_pages(void)
{
	prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
}
