/* Starts a recording in a running process, as format/attach.h describes. */
#pragma once

#include "format/attach.h"

typedef struct {
	attach_start_message asked;
	int client, folder;
} attach_call;

/* Starts it, or tells the client why not. It closes the folder. The caller must be busy. */
void attach_serve(attach_call *call);
