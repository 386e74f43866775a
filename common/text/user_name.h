/* user_name.h - what a user is called. */
#pragma once

#include <sys/types.h>

/* The login name, or else the number. Interned. For one thread at a time. */
const char *pw_user_name(uid_t uid);
