# shellcheck shell=bash
# The ODBC driver manager; and for tests PostgreSQL's driver, as an independent check of our calls.

packages+=(unixodbc-dev)
if wants test; then
    packages+=(odbc-postgresql)
fi
