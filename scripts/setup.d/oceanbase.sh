# shellcheck shell=bash
# The LogProxy protocol compresses with LZ4, and has TLS and SHA-1 logins.
packages+=(liblz4-dev libssl-dev)
if wants test || wants peers; then
    extras+=(oblogclient)
fi

# The makers' client, which judges our server and our records.
install_oblogclient() { maven_set oblogclient com.oceanbase:oblogclient-logproxy:1.1.2; }
