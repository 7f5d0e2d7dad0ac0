# Debezium's settings hold Java's regular expressions, whose syntax PCRE2 shares.
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
target_link_libraries(dbweir_core PUBLIC PkgConfig::PCRE2)
