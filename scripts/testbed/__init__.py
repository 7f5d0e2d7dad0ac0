"""Throwaway database servers on loopback, for the tests, the demo and the benchmarks."""

from .kinds import ROOT, Kind, best_kind, selected_kinds
from .oceanbase import OceanBase
from .postgres import Postgres, pg_ident
from .proxy import Proxy
from .server import Position, Server, ident
from .waiting import wait_until
from .workload import Workload, run_workload

__all__ = [
    "ROOT",
    "Kind",
    "OceanBase",
    "Position",
    "Postgres",
    "Proxy",
    "Server",
    "Workload",
    "best_kind",
    "ident",
    "pg_ident",
    "run_workload",
    "selected_kinds",
    "wait_until",
]
