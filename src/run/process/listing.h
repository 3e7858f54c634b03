/* Keeps the list of a folder's processes up to date while the folder is being written. */
#pragma once

#include "run/process/process.h"

/*
 * Lists the folder into list, which is all zeros or the result of an earlier call, and reads the
 * head of each dump that is new. A dump that is not whole is left out until it is, so no listed
 * dump is damaged. Each process keeps its address for the life of the list, but its dumps, status
 * and strings do not. has_changed tells whether a dump or a process came or went, or an ending
 * changed. On failure, the list is as it was.
 */
bool listing_follow(process_list *list, const char *folder, bool *has_changed, GError **error);
