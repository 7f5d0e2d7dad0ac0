/* Who may subscribe. Once loaded, any thread may ask. */
#pragma once

#include "base/error.h"
#include "base/map.h"

/* A zeroed list has nobody. */
struct logins {
    struct map users;
};

/* Lines of USER:PASSWORD, or USER:*HASH with the hash of mysql_native_password. */
bool logins_load(struct logins *logins, const char *path, struct error *err);
/* `proof` is what a client sends: the SHA-1 of the password, in hexadecimal. */
bool logins_admit(const struct logins *logins, const char *user, const char *proof);
void logins_free(struct logins *logins);
