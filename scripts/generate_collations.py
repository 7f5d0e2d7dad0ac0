"""Writes src/mysql/value/collation_table.c from MySQL 8.4 and MariaDB. Takes no arguments."""

import c_source
from testbed import Server

UCA1400_FIRST_ID = 2048
UCA1400_BLOCK_SIZE = 256
# The low three bits of a uca1400 id.
UCA1400_VARIANTS = [
    f"{pad}_{accent}_{case}"
    for pad in ("", "_nopad")
    for accent in ("ai", "as")
    for case in ("ci", "cs")
]


def entries(names: dict[int, str]) -> list[str]:
    return [f'{{{number}, "{name}"}}' for number, name in sorted(names.items())]


def declare_list(name: str, items: list[str]) -> list[str]:
    return [
        *c_source.initialiser(f"static const struct collation_entry {name}[]", items),
        f"const struct collation_list collation_list_{name} = {{{name}, COUNT_OF({name})}};",
        "",
    ]


def macro(signature: str, items: list[str]) -> list[str]:
    lines = [f"#define {signature}"]
    lines += ["    " + ", ".join(items[at : at + 2]) + "," for at in range(0, len(items), 2)]
    return [*(f"{line} \\" for line in lines[:-1]), lines[-1].rstrip(","), ""]


def fold_uca1400(names: dict[int, str]) -> tuple[list[str], list[str]]:
    """Macros, and their uses, that spell MariaDB's product of sets, languages and variants."""
    sets = {at: name.split("_")[0] for at, name in names.items() if at % UCA1400_BLOCK_SIZE == 0}
    languages = {
        at - UCA1400_FIRST_ID: name.removeprefix(sets[UCA1400_FIRST_ID]).removesuffix("_ai_ci")
        for at, name in names.items()
        if at < UCA1400_FIRST_ID + UCA1400_BLOCK_SIZE and at % len(UCA1400_VARIANTS) == 0
    }
    product = {
        block + offset + bits: charset + language + variant
        for block, charset in sets.items()
        for offset, language in languages.items()
        for bits, variant in enumerate(UCA1400_VARIANTS)
    }
    if product != names:
        raise SystemExit("MariaDB's uca1400 ids no longer follow the pattern")
    variants = [f'{{(id) + {bits}, stem "{end}"}}' for bits, end in enumerate(UCA1400_VARIANTS)]
    stems = [f'VARIANTS((id) + {at}, set "{name}")' for at, name in sorted(languages.items())]
    macros = macro("VARIANTS(id, stem)", variants) + macro("UCA1400(id, set)", stems)
    return macros, [f'UCA1400({block}, "{charset}")' for block, charset in sorted(sets.items())]


def main() -> None:
    collations = "SELECT id, collation_name FROM information_schema.collations"
    with Server("8.4") as server:
        mysql: dict[int, str] = {row[0]: row[1] for row in server.query(collations)}
        defaults = {
            row[0]: row[1] for row in server.query(f"{collations} WHERE is_default = 'Yes'")
        }
    with Server("mariadb") as server:
        rows = server.query(
            "SELECT id, full_collation_name, is_default"
            " FROM information_schema.collation_character_set_applicability"
        )
    mariadb: dict[int, str] = {row[0]: row[1] for row in rows if mysql.get(row[0]) != row[1]}
    defaults = {at: name for at, name in defaults.items() if not name.startswith("utf8mb4_")}
    defaults |= {row[0]: row[1] for row in rows if row[2] == "Yes"}

    macros, uses = fold_uca1400({at: n for at, n in mariadb.items() if at >= UCA1400_FIRST_ID})
    plain = {at: name for at, name in mariadb.items() if at < UCA1400_FIRST_ID}
    lines = [
        *declare_list("mysql", entries(mysql)),
        *macros,
        *declare_list("mariadb", entries(plain) + uses),
        *declare_list("defaults", entries(defaults)),
    ]
    c_source.write(
        "src/mysql/value/collation_table.c",
        "generate_collations.py",
        "mysql/value/collation_table.h",
        lines[:-1],
    )


if __name__ == "__main__":
    main()
