/* The names that a dump gives to the mappings of a JVM's areas. */
#pragma once

#define HOTSPOT_HEAP "Java heap"
#define HOTSPOT_METASPACE "metaspace"
#define HOTSPOT_CODE "code cache"
#define HOTSPOT_COLLECTOR "Java collector"
