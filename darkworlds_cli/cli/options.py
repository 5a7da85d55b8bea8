"""Options that mean the same in every command."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from darkworlds_cli.settings.presets import PRESETS, shipped

if TYPE_CHECKING:
    from darkworlds_cli.settings.config import Loaded

Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path, readable=False)

# The config's key for each flag that overrides one.
_KEYS = {"seed": "seed", "jobs": "jobs", "effort": "bayesian.effort"}
_KEYS |= {name: f"cosmology.{name}" for name in ("z_lens", "z_source")}
_KEYS |= {name: f"targets.{name}" for name in ("rmin", "rmax")}
_KEYS |= {name: f"input.{name}" for name in ("columns", "where", "shape", "units", "response")}
_KEYS |= {name: f"input.{name}" for name in ("field", "flip_e1", "flip_e2", "turn", "check_signs")}
_KEYS["layout"] = "input.layout"

# Who needs which options, for `--help`. The rest are for everyone, and come first.
_GROUPS = {
    "For the competition's skies": "--counts --field",
    "For reading a catalogue": "--columns --layout --units --where --shape --response --mosaic",
    "For weighing clusters": "--z-lens --z-source --centre --targets --rmin --rmax --sampler-table",
    "For shapes on other axes": "--flip-e1 --flip-e2 --turn --sign-check",
    "For batches and reruns": "--jobs --scheduler --overwrite",
}


class Grouped(click.Command):
    """A command whose help has its options under headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (each for each in self.get_params(ctx) if isinstance(each, click.Option))
        rows = {each.opts[-1]: row for each in options if (row := each.get_help_record(ctx))}
        groups = {
            title: [rows.pop(flag) for flag in flags.split() if flag in rows]
            for title, flags in _GROUPS.items()
        }
        for title, group in ({"Options": [*rows.values()]} | groups).items():
            if group:
                with formatter.section(title):
                    formatter.write_dl(group)


def configured(name: str, flags: dict[str, Any]) -> "Loaded":
    """The config with the flags laid over it, and the model that it asks for, if any."""
    from darkworlds_cli.settings.config import load_config_and_model

    return load_config_and_model(name, {_KEYS[flag]: value for flag, value in flags.items()})


def _complete_config(_context: Any, _parameter: Any, start: str) -> list[CompletionItem]:
    names = [name for name in shipped(PRESETS) if name.startswith(start)]
    return [CompletionItem(name) for name in names] or [CompletionItem(start, type="file")]


def config(default: Any, shown: str | bool = True, **settings: Any) -> Decorator:
    return click.option(
        "-c",
        "--config",
        default=default,
        metavar="CONFIG",
        shell_complete=_complete_config,
        help=f"A YAML file, or a preset: {', '.join(shipped(PRESETS))}.",
        show_default=shown,
        **settings,
    )


def output(default: str, what: str) -> Decorator:
    return click.option(
        "-o", "--output", type=PATH, default=f"outputs/{default}", show_default=True, help=what
    )


def model(what: str) -> Decorator:
    return click.option("--model", type=click.Path(), help=what)


def truth(required: bool) -> Decorator:
    return click.option(
        "--truth",
        type=PATH,
        required=required,
        help="True positions, laid out as Training_halos.csv.",
    )


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


skies = click.argument("skies", nargs=-1, required=True, type=PATH)
seed = click.option(
    "--seed", type=click.IntRange(0), help="The same seed gives the same bytes.  [default: 1]"
)
quiet = click.option("-q", "--quiet", is_flag=True, help="Print nothing unless something fails.")
jobs = click.option(
    "-j", "--jobs", type=click.IntRange(1), help="Worker processes.  [default: every core allowed]"
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of a table.")
effort = click.option(
    "--effort",
    type=click.Choice(["quick", "standard", "thorough"]),
    help="How long to sample each sky.  [default: standard]",
)
batch = together(
    click.option(
        "--halos",
        type=click.Choice(["auto", *"012345"]),
        callback=lambda _context, _parameter, value: (
            int(value) if value and value != "auto" else value
        ),
        help="The count in every sky, or auto to infer each.",
    ),
    seed,
    jobs,
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    click.option("--overwrite", is_flag=True, help="Discard an earlier run in this folder."),
    quiet,
)
catalogue = together(
    click.option(
        "--columns",
        help="Every column of a file with no header (ra,dec,e1,e2,weight), "
        "or other names (e1=NAME,e2=NAME; KEY=none ignores one). The keys are ra, dec, e1, e2, "
        "weight, z, bin, m, m_sel, c1, c2, r11, r22, r_sel, rms_e and shear_type, or a, b and "
        "theta for e1 and e2.",
    ),
    click.option(
        "--layout",
        metavar="NAME|none",
        help="A survey's layout, where the one that is recognised is wrong.",
    ),
    click.option(
        "--units",
        type=click.Choice(["degrees", "radians", "hours", "arcmin", "arcsec"]),
        help="Of RA and Dec, where the file does not say. Hours are for RA alone.",
    ),
    click.option(
        "--response",
        metavar="NUMBER|COLUMN[,COLUMN]",
        help="The shear response. Shapes are divided by its mean.",
    ),
    click.option("--where", help='Keep only some rows: "MAG_AUTO > 22.5 and prob == 0".'),
    click.option(
        "--shape",
        type=click.Choice(["shear", "distortion"]),
        help="What e1 and e2 are.  [default: shear]",
    ),
)
conventions = together(
    click.option("--field", metavar="SIDE|auto", help="A pixel sky's side.  [default: 4200]"),
    click.option(
        "--flip-e1/--no-flip-e1", default=None, help="Negate e1. The axes are +x west, +y north."
    ),
    click.option("--flip-e2/--no-flip-e2", default=None, help="Negate e2."),
    click.option(
        "--turn",
        type=float,
        metavar="DEGREES",
        help="Turn every shape from +x towards +y, after any flip.",
    ),
    click.option(
        "--sign-check/--no-sign-check",
        "check_signs",
        default=None,
        help="Stop if the shapes' signs look wrong (on by default).",
    ),
)
