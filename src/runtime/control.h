/* Does what `dmprof ctl` asks, on the helper thread. format/control.h has the protocol. */
#pragma once

#include <stdint.h>

void control_serve(uint64_t value);
