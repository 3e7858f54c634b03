#include "capture/sys/system.h"

_Atomic bool system_is_forbidden;
