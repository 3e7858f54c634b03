/* Does what `dmprof ctl` asks, on the helper thread. format/control.h has the protocol. */
#pragma once

#include <stdint.h>

/* Carries out the request that came as a signal's value, and sends the answer. */
void ctl_serve(uint64_t value);
