"""The faults. Each does its harm, undoes it, and says whether it hit the job.

A fault gets the round, the job, the end that it is about (if any) and random numbers of its own.
"""

import signal
from contextlib import contextmanager
from functools import partial

from torture.job import NO_ROOM

PATIENCE_S = 2.5  # For a trap to spring, after which the fault strikes unaimed or not at all.


def spring(round_, chance, end, pattern, trap, **how):
    """Sets a trap, and gives the job a reason to run into it."""
    if pattern == end.ddl:
        round_.load.order(chance, "alter")
    trap(pattern, **how)
    return round_.linger(PATIENCE_S, lambda: end.proxy.has_sprung)


@contextmanager
def aimed(round_, job, chance):
    """Holds the job just after it has sent a COMMIT, some DDL or any packet; or lets it run."""
    end = job.target if job.target.faults.get("commit late") else job.source
    if end.proxy and chance.random() < 0.75:
        pattern = chance.choice((b".", end.commit, end.ddl)) if end is job.target else None
        skip = chance.randrange(12) if pattern in (None, b".") else 0
        spring(round_, chance, end, pattern or b".", end.proxy.stall_after, skip=skip)
    job.target.steady_itself()
    round_.note_stage(job)
    yield
    round_.resume()


def kill(round_, job, end, chance, loses_state=False):
    with aimed(round_, job, chance):
        hit = job.is_alive
        if hit:
            job.kill()
            if loses_state:
                job.forget_state()
            job.start()
    return hit


def stop(round_, job, end, chance):
    hit = job.is_alive
    if hit:
        job.stop()
        job.start()
    return hit


def take_over(round_, job, end, chance):
    """Freezes it, runs the job elsewhere, and then wakes the first, which must do no harm."""
    round_.recover()
    with aimed(round_, job, chance):
        frozen = job.run.process
        if not job.is_alive or job.stage == "start":
            return False
        frozen.send_signal(signal.SIGSTOP)
    job.homes += 1
    job.start()
    round_.recover(job)
    frozen.send_signal(signal.SIGCONT)
    round_.linger(PATIENCE_S, lambda: frozen.poll() is not None)
    frozen.kill()
    return True


def fill_disk(round_, job, end, chance):
    """Counts only if a job has run into it."""
    runs = {other.run: len(other.run.err) for other in round_.jobs}

    def is_noticed():
        round_.disk.fill()
        return any(NO_ROOM.search(run.err, start) for run, start in runs.items())

    round_.disk.fill()
    round_.load.order(chance, "burst")
    hit = round_.linger(PATIENCE_S, is_noticed)
    if hit and chance.random() < 0.3 and job.is_alive:
        job.target.steady_itself()
        job.kill()
        job.start()
        round_.resume()
    round_.linger(chance.uniform(0, 0.4))
    round_.disk.free()
    return hit


def cut(round_, job, end, chance):
    with aimed(round_, job, chance):
        return end.proxy.cut() > 0


def stall(round_, job, end, chance):
    """Ends with everything arriving, or with a reset."""
    hit = end.proxy.connections > 0
    end.proxy.stall()
    round_.linger(chance.uniform(0.2, 1.5))
    if chance.random() < 0.4:
        job.target.steady_itself()
        end.proxy.cut()
    round_.resume()
    return hit


def delay(round_, job, end, chance):
    before = end.proxy.pieces
    end.proxy.delay(chance.choice((20, 100, 400)))
    round_.linger(chance.uniform(0.3, 1))
    hit = end.proxy.pieces > before
    end.proxy.delay(0)
    return hit


def outage(round_, job, end, chance):
    end.proxy.redirect(None)
    hit = end.proxy.cut() > 0
    round_.linger(chance.uniform(0.3, 1.5))
    end.proxy.redirect(end.server.port)
    return hit


def lose_answer_to_commit(round_, job, end, chance):
    hit = spring(round_, chance, end, end.commit, end.proxy.stall_after, skip=chance.randrange(3))
    if hit:
        round_.linger(0.05)
        end.steady_itself()
        end.proxy.cut()
    round_.resume()
    return hit


def deliver_late(round_, job, end, chance, is_ddl=False):
    """The job sees its connection break, but the server gets the request, and only later."""
    hit = spring(round_, chance, end, end.ddl if is_ddl else end.commit, end.proxy.strand)
    round_.linger(chance.choice((0.05, 0.12, 0.2, 0.6)) * hit)
    round_.resume()
    return hit


def restart(round_, job, end, chance):
    hit = end.proxy.connections > 0
    end.server.stop()
    end.server.start()
    return hit


def crash(round_, job, end, chance):
    with aimed(round_, job, chance):
        hit = end.proxy.connections > 0
        end.server.kill()
    end.server.start()
    return hit


def fail_over(round_, job, end, chance):
    """The address leads to the new primary, as a virtual one does. The job may be far behind."""
    hit = False
    if chance.random() < 0.5:
        end.proxy.redirect(None)
        hit = end.proxy.cut() > 0
        round_.linger(0.3)
    end.fail_over()
    end.proxy.redirect(end.server.port)
    return end.proxy.cut() > 0 or hit


FAULTS = {
    "kill": kill,
    "kill, state lost": partial(kill, loses_state=True),
    "stop": stop,
    "takeover": take_over,
    "disk full": fill_disk,
    "cut": cut,
    "stall": stall,
    "delay": delay,
    "outage": outage,
    "commit unanswered": lose_answer_to_commit,
    "commit late": deliver_late,
    "ddl late": partial(deliver_late, is_ddl=True),
    "restart": restart,
    "crash": crash,
    "failover": fail_over,
}
