/* socket_meters.h - one socket's meters, as its sampler reads them. One thread at a time. */
#pragma once

#include "common/hot.h"
#include "format/record/record.h"
#include "sensors/meters/sensors.h"

struct pw_socket_meters;

struct pw_socket_meters *pw_socket_meters_create(struct pw_node *node,
                                                 const struct pw_sensors *sensors, GMutex *lock,
                                                 int socket);

/* How old a reading of the package can be. */
double pw_socket_meters_update_seconds(const struct pw_socket_meters *meters);

/* False while a package meter that is slower than the samples has not moved. A sample that ends
 * just after it has moved holds whole updates, and can be fitted. */
bool pw_socket_meters_have_news(struct pw_socket_meters *meters);

/* Makes the next reading a fresh one, however slow the meter. */
void pw_socket_meters_refresh(struct pw_socket_meters *meters);

/* Reads those in the total, or the others. Never call it with the recorder's lock held. */
void pw_socket_meters_read(struct pw_socket_meters *meters, bool in_total);

/* Moves what has been read to its columns of a sample, where it is NaN unless
 * it is fit for a model, and adds it to those of a window. */
void pw_socket_meters_take(struct pw_socket_meters *meters, bool is_skewed, double *values,
                           double *window_values);

/* From another thread: true if the sampler hangs in a meter. That meter is then passed over, so a
 * new thread can go on. The old one exits if it ever returns. Takes the lock. */
bool pw_socket_meters_give_up(struct pw_socket_meters *meters);

void pw_socket_meters_list_hot_lines(const struct pw_socket_meters *meters,
                                     struct pw_hot_lines *hot);
