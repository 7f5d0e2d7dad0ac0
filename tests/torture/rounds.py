"""A round: new tables, jobs that carry them along a path, a schedule of faults, and the verdict."""

import itertools
import random
import shutil
import time
from collections import Counter
from contextlib import ExitStack, closing

import psycopg
import pymysql

from harness import SANITIZER_REPORT, Dbweir
from torture.disk import Disk
from torture.ends import Folder, Served, Simulated, Store, Topics, open_ends
from torture.faults import FAULTS
from torture.job import Job
from torture.load import OracleLoad, SqlLoad
from torture.schemas import PlainSchema, WildSchema

FAULTS_PER_ROUND = 12
STUCK_S = 180
STEPS = {"write": 10, "tangle": 6, "alter": 1.2, "burst": 0.8}
NOT_YET = (
    AssertionError,
    pymysql.Error,
    psycopg.Error,
    ValueError,
    OSError,
    EOFError,
    RuntimeError,
)


class Round:
    def __init__(self, ends, disk, folder, seed, number):
        self.ends, self.disk, self.jobs = ends, disk, []
        self._folder, self._seed, self._number = folder, seed, number
        self._dbweir = Dbweir(folder)
        self._stage = None

    def _chance(self, *purpose):
        return random.Random(repr(((*self._seed, self._number), *purpose)))

    # The jobs

    def _add_job(self, source, target, *commands):
        name = f"job{len(self.jobs)}"
        self.jobs.append(Job(self._dbweir, self.disk, name, source, target, *commands))

    def _plan(self, chance):
        first, *middle, last = self.ends
        named = ("--name", "torture")
        tables = ("--tables", ",".join(f"{db}.*" for db in self.load.databases))
        applying = ("--workers", chance.randint(1, 4))
        applying += (
            "--consistency",
            chance.choice(("transaction", "transaction", "strict", "row")),
        )
        copying = ("--chunk-size", "8KiB", "--rows-per-second", 600)
        storing = chance.choice(((), (), ("--no-store",), ("--store-limit", "2MiB")))
        near = (middle or [last])[0]
        reading = (first.url, near.url, *tables, *named, *near.options)
        if not isinstance(near, Store):
            self._add_job(first, near, ("migrate", *reading, *copying, *applying[:2], *storing,
                                        *applying[2:] * near.is_database))  # fmt: skip
        else:
            self._add_job(first, near, ("sync", *reading))
        if near is last:
            return
        sync = ("sync", near.reader_url, last.url, *named, *applying)
        if isinstance(near, Topics):
            self._add_job(near, last, sync)
            self._add_job(near, last, sync)
        elif isinstance(near, Served):
            self._add_job(near, last, (*sync, "--from", "earliest"))
        else:
            copy = ("copy", first.url, last.url, *tables, *named, *copying)
            self._add_job(near, last, copy, (*sync, *tables))

    def _new_load(self, script):
        first, chance = self.ends[0], self._chance("load")
        if isinstance(first, Simulated):
            return OracleLoad(first, chance)
        is_twin = len(self.ends) == 2 and getattr(self.ends[1], "kind", None) == first.kind
        schema = WildSchema if is_twin and chance.random() < 0.7 else PlainSchema
        whole_rows = not self.ends[-1].is_database or isinstance(self.ends[1], Served)
        return SqlLoad(first, schema(first.kind, self.ends[-1]), chance, script, whole_rows)

    def _begin(self):
        """A LogProxy has no copy, so its store must see the tables being made."""
        first, *others = self.jobs
        fills_late = isinstance(first.target, Served)
        if fills_late:
            self.ends[-1].server.query("CREATE DATABASE app")
        else:
            self.load.fill(self._chance("rows"))
        first.start()
        if isinstance(first.target, Store):
            first.run.says("following the log")
        if fills_late:
            self.load.fill(self._chance("rows"))
        for job in others:
            job.start()

    # What faults use

    def linger(self, seconds, condition=lambda: False):
        """Looks after the jobs for that long, or until the condition holds, which it returns."""
        deadline, pause_s = time.monotonic() + seconds, 0.01
        while not (holds := condition()) and time.monotonic() < deadline:
            time.sleep(pause_s)
            pause_s = min(pause_s * 1.3, 0.1)
            self.load.check()
            for job in self.jobs:
                job.tend()
            # After `copy`, DDL on a table that it had not read yet rightly stops `sync`.
            self.load.alters = self.jobs[-1].command != "copy"
        return holds

    def await_(self, job, condition):
        assert self.linger(STUCK_S, condition), f"no progress for {STUCK_S} s: {job.run}"

    def recover(self, *jobs):
        """Waits until each job, or each of these, has delivered something more."""
        for job in jobs or self.jobs:
            self.await_(job, lambda job=job: job.stage != "start")
            before = job.target.progress()
            self.await_(job, lambda job=job, before=before: job.target.progress() != before)

    def resume(self):
        for end in self.ends:
            if end.proxy:
                end.proxy.resume()

    def note_stage(self, job):
        self._stage = job.stage

    # The schedule

    def _menu(self):
        """The weight of each (fault, job, end)."""
        menu = {}
        for job in self.jobs:
            own = {
                "kill": 5,
                "stop": 1,
                "kill, state lost": 1,
                "disk full": 1.5 * self.disk.can_fill,
            }
            # A lock on the folder keeps a second process out.
            own["takeover"] = not any(isinstance(end, Folder) for end in (job.source, job.target))
            menu |= {(name, job, None): weight for name, weight in own.items()}
            for end in (job.source, job.target):
                for name, weight in end.faults.items():
                    is_about_writing = name.startswith(("commit", "ddl"))
                    if end is job.target or not is_about_writing:
                        menu[name, job, end] = weight
        return menu

    def schedule(self):
        """Without end, and from the seed alone: (fault, job, end, steps of the load, numbers)."""
        menu = self._menu()
        can_flood = not any(end.is_stream for end in self.ends)
        for number in itertools.count():
            chance = self._chance("fault", number)
            (choice,) = chance.choices(list(menu), list(menu.values()))
            steps = chance.choices(list(STEPS), list(STEPS.values()), k=10)
            steps += ["flood"] * (chance.random() < 0.02 and can_flood)
            steps += ["prepare"] * (chance.random() < 0.2)
            yield *choice, steps, chance

    def _inject(self, count, journal):
        hits, most_in_copy = Counter(), self._chance("copy").randint(count // 4, count * 2 // 3)
        for name, job, end, steps, chance in self.schedule():
            if hits.total() == count:
                return hits
            if hits.total() >= most_in_copy:
                self.await_(job, lambda: all(job.has_copied for job in self.jobs))
            if chance.random() < 0.75:  # The other faults find it still recovering.
                self.recover(job)
            self.load.order(chance, *steps)
            self.linger(chance.uniform(0, 0.12))
            self.note_stage(job)
            side = "" if not end else "target " if end is job.target else "source "
            print(
                f"{time.strftime('%X')} {job.name}: {side}{name}", end="", file=journal, flush=True
            )
            hit = FAULTS[name](self, job, end, chance)
            print(f", at {self._stage}" if hit else ", missed", file=journal, flush=True)
            hits[name, self._stage] += bool(hit)

    # The verdict

    def judge(self):
        self.ends[-1].assert_same(self.ends[0], self.load.databases)

    def _settle(self):
        """The running jobs must get there by themselves, and one more run must change nothing."""

        def is_equal():
            try:
                self.judge()
            except NOT_YET:
                self.linger(0.7)
                return False
            return all(job.command != "copy" for job in self.jobs)

        if not self.linger(STUCK_S, is_equal):
            self.judge()
        for job in self.jobs:
            job.finish()
            if isinstance(job.target, Served):
                job.start()
                job.run.says("serving")
        self.judge()

    def play(self, count):
        """Counts the faults that hit, by kind and by the stage of the job."""
        with ExitStack() as stack:
            journal, script = (
                stack.enter_context((self._folder / name).open("w"))
                for name in ("faults.txt", "ddl.sql")
            )
            stack.callback(self._clear_away)
            for at, end in enumerate(self.ends):
                end.renew(self._number, self._chance("end", at))
            self.load = self._new_load(script)
            self._plan(self._chance("options"))
            self._begin()
            with self.load:
                hits = self._inject(count, journal)
                self.recover()
            self._settle()
        for log in self._folder.glob("*.err"):
            assert not SANITIZER_REPORT.search(log.read_text(errors="replace")), (
                f"a report in {log}"
            )
        for state in self.disk.outside.glob("state-*"):
            shutil.rmtree(state)
        return hits

    def _clear_away(self):
        for job in self.jobs:
            if job.run:
                job.kill()


class Rig:
    """The servers of one path, for any number of rounds. Each keeps its logs in `folder`."""

    def __init__(self, path, seed, folder):
        self._path, self._seed, self._folder = path, seed, folder
        with ExitStack() as stack:
            self.disk = stack.enter_context(closing(Disk(folder / "disk")))
            self.ends = open_ends(path, stack, self.disk)
            self.close = stack.pop_all().close

    def round(self, number):
        folder = self._folder / f"round{number}"
        folder.mkdir()
        return Round(self.ends, self.disk, folder, (self._seed, self._path), number)
