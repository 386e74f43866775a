/* priors.h - what is assumed about power where nothing measures it. */
#pragma once

/* Of a busy logical CPU, where nothing is known of the processor. */
#define PW_DEFAULT_WATTS_PER_CPU 5.0
#define PW_LEAST_WATTS_PER_CPU 0.01
#define PW_MOST_WATTS_PER_CPU 1000.0

/* The part of the power at full load that is also drawn at rest. */
#define PW_PACKAGE_STATIC_SHARE 0.35
#define PW_DRAM_STATIC_SHARE 0.6

/* Dynamic power grows as frequency to this power, since the voltage follows. */
#define PW_FREQUENCY_EXPONENT 1.75
