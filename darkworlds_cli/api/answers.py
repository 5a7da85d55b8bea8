"""An answer in the forms that other libraries take: pandas, ArviZ and matplotlib."""

from typing import TYPE_CHECKING, Any

import numpy as np

from darkworlds_cli.answer import Answer, with_listed
from darkworlds_cli.api.arguments import is_coordinate, places_of
from darkworlds_cli.api.reading import default_config
from darkworlds_cli.api.scoring import as_truth
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.errors import InputError
from darkworlds_cli.lenses import LENS_COLUMNS
from darkworlds_cli.sky import Array, Sky
from darkworlds_cli.solving.solver import Solver

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def plot(
    sky: Sky,
    answer: Answer,
    truth: Any = None,
    chains: bool = False,
    *,
    figure: str | None = None,
    halo: int = 1,
) -> "Figure":
    """The galaxies, the maps and the answer. `chains` adds traces and a corner plot.

    Or one `figure` for a paper: a catalogue's "map", or a halo's "profile" or "concentration".
    `truth` is a Truth, plain positions, or a SkyCoord.
    """
    from darkworlds_cli.report.figures import sky_figure
    from darkworlds_cli.report.paper import paper_figure
    from darkworlds_cli.report.views import view_of

    if not (isinstance(sky, Sky) and isinstance(answer, Answer)):
        raise InputError("give plot one sky, and then its answer")
    config = answer.regions.config if answer.regions else default_config()
    solved = answer.solved_sky or Solver(config, None).prepare(sky)
    if is_coordinate(truth) and isinstance(solved, Catalogue):
        truth = np.transpose(solved.x_y(*np.transpose(places_of(truth, "truth"))))
    truth = None if truth is None else as_truth(truth, 0)
    view = view_of(solved, answer, truth, config.maps, answer.regions)
    return sky_figure(view, chains) if figure is None else paper_figure(view, figure, halo)


def halo_table(answer: Answer) -> "pd.DataFrame":
    """A row for each halo, with the columns of halos.csv."""
    import pandas as pd

    rows = with_listed([halo.row for halo in answer.halos], answer.listed)
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="halo"))


def profile_table(answer: Answer) -> "pd.DataFrame":
    """A row for each ring about each halo of a catalogue, with the columns of profiles.csv."""
    import pandas as pd

    numbered = enumerate(answer.profiles, 1)
    return pd.DataFrame([{"halo": halo} | ring for halo, rings in numbered for ring in rings])


def draw_table(answer: Answer) -> "pd.DataFrame":
    """A row for each halo of each draw that has the answer's count."""
    import pandas as pd

    quantities, chosen = _quantities(answer)
    step, chain, halo = np.nonzero(chosen[..., None] & np.isfinite(quantities["x"]))
    labels = {"chain": chain, "draw": step, "halo": halo + 1}
    rows = pd.DataFrame(labels | {k: v[step, chain, halo] for k, v in quantities.items()})
    return rows.sort_values(list(labels), ignore_index=True)


def to_arviz(answer: Answer) -> Any:
    """The same draws as ArviZ's own structure, with a `halo` dimension if there are several.

    ArviZ needs chains of one length, so each is cut to the shortest one's.
    """
    try:
        import arviz
    except ImportError as error:
        raise InputError("this needs ArviZ; run pip install arviz") from error
    quantities, chosen = _quantities(answer)
    steps = [np.flatnonzero(column) for column in chosen.T]
    if not answer.halos or (length := min(map(len, steps))) < 4:
        raise InputError("the chains have too few draws of a halo; give its count as `halos`")
    picked = np.array([chain[:length] for chain in steps]), np.arange(len(steps))[:, None]
    varying = {k: v[picked] for k, v in quantities.items() if np.nanstd(v[picked], (0, 1)).any()}
    # ArviZ 1 replaced InferenceData by xarray's DataTree.
    convert = getattr(arviz, "convert_to_datatree", None) or arviz.convert_to_inference_data
    if len(answer.halos) == 1:
        return convert({name: values[..., 0] for name, values in varying.items()})
    halos = {"halo": np.arange(1, len(answer.halos) + 1)}
    return convert(varying, coords=halos, dims={name: ["halo"] for name in varying})


def _quantities(answer: Answer) -> tuple[dict[str, Array], Array]:
    """Each named quantity [step, walker, halo], and which draws have the answer's count."""
    draws, (chosen, halos) = answer.matched()
    found = {name: getattr(draws, name) for name in LENS_COLUMNS}
    if isinstance(sky := answer.solved_sky, Catalogue):
        ra, dec = sky.ra_dec(draws.x.astype(float), draws.y.astype(float))
        ra = sky.origin[0] + (ra - sky.origin[0] + 180) % 360 - 180  # with no jump at RA = 0
        del found["mass"], found["profile"]
        found = draws.masses | {"ra": ra, "dec": dec} | found
    return {name: values[..., halos].astype(float) for name, values in found.items()}, chosen
