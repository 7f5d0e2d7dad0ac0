# shellcheck shell=bash disable=SC2154
# The HTTP server; a browser and promtool, which judge it; the checkers of the console's script.

packages+=(libmicrohttpd-dev)
if wants test; then
    type -P chromium >/dev/null || packages+=(chromium)
    extras+=(prometheus)
fi
if wants lint; then
    type -P npm >/dev/null || packages+=(npm)
    extras+=(script_checkers)
fi

install_prometheus() { unpack_packages prometheus prometheus; }

install_script_checkers() {
    local prefix=$tools/script_checkers
    rm -rf "$prefix"
    mkdir -p "$prefix"
    npm install --silent --prefix "$prefix" --no-package-lock --no-audit --no-fund --ignore-scripts \
        typescript@5.9.3 eslint@9.9.1 @eslint/js@9.9.1
    touch "$prefix/.ready"
}
