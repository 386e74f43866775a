/* modules.h - says where code is, in terms that outlast the process. Not for signal handlers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Enters the file that holds the address into the page. False if there is no file, or no room. */
bool pw_locate_code(const void *address, uint16_t *module, uint64_t *offset);
