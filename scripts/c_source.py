"""What the scripts that write C tables share."""

from collections.abc import Iterable

from testbed import ROOT

WIDTH = 100


def initialiser(declaration: str, items: Iterable[str]) -> list[str]:
    """The lines of `declaration = {items};`, filled to the width of the page."""
    lines = [f"{declaration} = {{", "   "]
    for item in items:
        if len(lines[-1]) + len(item) + 2 > WIDTH:
            lines.append("   ")
        lines[-1] += f" {item},"
    return [*lines, "};"]


def write(path: str, script: str, header: str, lines: Iterable[str]) -> None:
    """Writes the file at `path` in the repository, saying that `script` made it."""
    head = [
        f"/* Written by scripts/{script} from what real servers answer. Do not edit. */",
        f'#include "{header}"',
        "",
        "/* clang-format off */",
    ]
    (ROOT / path).write_text("\n".join([*head, *lines]) + "\n")
