"""Starting `dbweir tail` on 10,000 tables, against `mysqldump --no-data`; each reads them all."""

from measure import DBWEIR, Settings, compare, time_command
from testbed import Server, best_kind

TABLES = 10_000
COLUMNS = "id INT PRIMARY KEY, name VARCHAR(40), fee DECIMAL(9,2), at DATETIME(6), KEY (name)"


def run(settings: Settings) -> None:
    count = max(1, round(TABLES * settings.scale))
    with Server(best_kind(), "--innodb-file-per-table=OFF") as source:
        source.query("CREATE DATABASE many")
        source.script("".join(f"CREATE TABLE t{n} ({COLUMNS});" for n in range(count)), "many")
        tail = [DBWEIR, "tail", source.url("many"), "--until", "caught-up"]
        # With locks on them all, its time would grow with the square of their number.
        bare = ["--no-data", "--skip-triggers", "--skip-lock-tables", "--no-tablespaces"]
        dump = [*source.client_command("mysqldump"), *bare, "many"]
        compare(
            settings,
            count,
            dbweir=lambda: time_command(tail),
            peers={"mysqldump": lambda: time_command(dump)},
            goal_ratio=1,
            title=f"start on {count:,} tables",
        )
