/* pwrwrap.h - name the parts of a program, so that pwrwrap reports the energy of each.
 *
 * Link with -lpwrwrap. Run without pwrwrap, these functions do nothing. They always return 0: a
 * mistake in their use gives a warning in the report and never changes what the program does.
 * They are thread-safe but not async-signal-safe. See pwrwrap_region_begin(3). */
#ifndef PWRWRAP_H
#define PWRWRAP_H

#ifdef __cplusplus
extern "C" {
#endif

/* Regions nest, and each thread has its own stack of them. The name is copied. */
int pwrwrap_region_begin(const char *name);
int pwrwrap_region_end(const char *name);

/* Until resumed, the whole rank is in the region "(paused)". The same as MPI_Pcontrol(0), (1). */
int pwrwrap_pause(void);
int pwrwrap_resume(void);

#ifdef __cplusplus
}
#endif

#endif
