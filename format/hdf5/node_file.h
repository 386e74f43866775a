/* node_file.h - node-NAME.h5: a node's whole record, with a group for each rank. */
#pragma once

#include "format/hdf5/rank_file.h"

#define PW_NODE_FORMAT "pwrwrap node"

/* Waits until it is on the disk. */
int pw_node_file_write(const struct pw_record *record, const char *path, struct pw_error *error);

/* The errors of the rest do not name the file. */

/* The label's rank is the lowest, or PW_MAX_RANKS if there is none. Sets ranks, of int32_t. */
int pw_node_file_label(const char *path, struct pw_rank_label *label, GArray *ranks,
                       struct pw_error *error);

/* If only some ranks are damaged, it fails but still creates *record, with the others. */
int pw_node_file_read(const char *path, struct pw_record **record, struct pw_error *error);
