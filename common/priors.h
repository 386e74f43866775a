/* priors.h - what is assumed about power where nothing measures it. */
#ifndef PW_PRIORS_H
#define PW_PRIORS_H

/* Of a busy logical CPU, on a node with no readable sensor. */
#define PW_DEFAULT_WATTS_PER_CPU 5.0

/* The part of the power at full load that is also drawn at rest. */
#define PW_PACKAGE_STATIC_SHARE 0.35
#define PW_DRAM_STATIC_SHARE 0.6

#endif
