"""Write the table of layouts in docs/reading.md from the files in configs/layouts.

Run it after changing a layout: python scripts/layout_table.py
"""

import re
from pathlib import Path

from darkworlds_cli.formats.layouts import layouts

PAGE = Path(__file__).parents[1] / "docs/reading.md"
HEADINGS = ["Layout", "Files", "Known by", "Signs", "Cut", "Not corrected for", "Source"]


def row(layout):
    known_by = [f"`{name}`" for name in dict.fromkeys([layout.aliases["e1"][0], *layout.marks])]
    if layout.tables:
        known_by.append("tables named `{}`".format(layout.tables.replace("|", r"\|")))
    cut = f"`{layout.where}`" if layout.where else ""
    facts = layout.signs, cut, layout.lacks or "", layout.source
    return [f"`{layout.name}`", layout.title, ", ".join(known_by), *facts]


def page():
    rows = [HEADINGS, ["---"] * len(HEADINGS), *map(row, layouts().values())]
    table = "".join(f"| {' | '.join(cells)} |\n" for cells in rows)
    return re.sub(r"(?m)^\| Layout \|.*\n(\|.*\n)*", lambda _: table, PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
