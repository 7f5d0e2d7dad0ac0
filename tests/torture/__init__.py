"""Long runs that try to make dbweir lose a row or grow: see docs/reliability.md."""
