/* Does what `dmprof ctl` asks, on the helper thread. format/control.h has the protocol. */
#pragma once

#include <signal.h>

/* Carries out the request that came with a signal, and sends the answer. */
void ctl_serve(const siginfo_t *received);
