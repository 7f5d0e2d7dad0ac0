"""Draws a results file of `make bench` as an SVG: each figure as a multiple of its goal."""

import argparse
import math
from collections.abc import Sequence
from html import escape
from pathlib import Path

from figures import Figure, load

WIDTH, ROW, TOP, BOTTOM = 820, 24, 64, 34
LEFT, RIGHT = 350, 650  # Of the plot, between the titles and the numbers.
# It has a background of its own, since a page's theme need not be the one that an image is told.
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.page { fill: #ffffff } .soft { fill: #59636e } .grid { stroke: #d8dee4 } .goal { stroke: #1f2328 }
.met { fill: #0969da; stroke: #0969da } .missed { fill: #ffffff; stroke: #bc4c00 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .page { fill: #0d1117 } .soft { fill: #9198a1 } .grid { stroke: #30363d }
  .goal { stroke: #e6edf3 }
  .met { fill: #58a6ff; stroke: #58a6ff } .missed { fill: #0d1117; stroke: #f0883e }
}
"""


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "plain") -> str:
    return (
        f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" class="{style}">{escape(words)}</text>'
    )


def draw(figures: Sequence[Figure]) -> str:
    lowest = min(-1, *(math.floor(math.log2(one.low / one.goal)) for one in figures))
    highest = max(1, *(math.ceil(math.log2(one.high / one.goal)) for one in figures))
    end = TOP + ROW * len(figures)

    def x(share: float) -> int:
        return round(LEFT + (math.log2(share) - lowest) / (highest - lowest) * (RIGHT - LEFT))

    shapes = [
        f'<rect class="page" width="{WIDTH}" height="{end + BOTTOM}" rx="6"/>',
        text(16, 24, "dbweir's speed over its peer's, as a multiple of the goal"),
        text(16, 43, "A dot is the median, and a line spans the runs.", style="soft"),
        text(RIGHT + 60, TOP - 6, "Ratio", "end", "soft"),
        text(RIGHT + 104, TOP - 6, "Goal", "end", "soft"),
    ]
    for power in range(lowest, highest + 1):
        at = x(2**power)
        shapes.append(f'<path class="{"grid" if power else "goal"}" d="M{at} {TOP}V{end}"/>')
        shapes.append(text(at, end + 18, f"{2**power:g}" if power else "goal", "middle", "soft"))
    for row, one in enumerate(figures):
        y, is_met = TOP + ROW * row + ROW // 2, one.value >= one.goal
        shapes += [
            text(16, y + 4, one.title),
            f'<g class="{"met" if is_met else "missed"}" stroke-width="2">'
            f'<path d="M{x(one.low / one.goal)} {y}H{x(one.high / one.goal)}"/>'
            f'<circle cx="{x(one.value / one.goal)}" cy="{y}" r="4"/></g>',
            text(RIGHT + 60, y + 4, f"{one.value:.{1 if one.value >= 10 else 2}f}", "end"),
            text(RIGHT + 104, y + 4, f"{one.goal:g}", "end", "soft"),
            *([] if is_met else [text(RIGHT + 114, y + 4, "missed")]),
        ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {end + BOTTOM}"'
        f' width="{WIDTH}" role="img">\n<title>Each benchmark against its goal</title>\n'
        f"<style>{STYLE}</style>\n" + "\n".join(shapes) + "\n</svg>\n"
    )


def write(results: Path) -> None:
    if figures := load(results):
        results.with_suffix(".svg").write_text(draw(figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="NAME.json, from which NAME.svg is made")
    write(parser.parse_args().results)
