"""darkworlds for notebooks. docs/api.md has examples."""

from darkworlds_cli.answer import Answer, Halo
from darkworlds_cli.api.answers import draw_table, halo_table, plot, profile_table, to_arviz
from darkworlds_cli.api.finder import Finder
from darkworlds_cli.api.reading import read_sky, read_truth
from darkworlds_cli.api.runs import Run, open_run
from darkworlds_cli.api.scoring import score
from darkworlds_cli.api.stacks import Stack
from darkworlds_cli.api.warning import DarkWorldsWarning
from darkworlds_cli.formats.sections import Settings
from darkworlds_cli.methods.interface import Method, MethodSettings, Training
from darkworlds_cli.sky import Sky

__all__ = [
    "Answer",
    "DarkWorldsWarning",
    "Finder",
    "Halo",
    "Method",
    "MethodSettings",
    "Run",
    "Settings",
    "Sky",
    "Stack",
    "Training",
    "draw_table",
    "halo_table",
    "open_run",
    "plot",
    "profile_table",
    "read_sky",
    "read_truth",
    "score",
    "to_arviz",
]
