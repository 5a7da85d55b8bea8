"""From the paths that a user gives to skies with their counts or their truth."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from darkworlds_cli.batch.runner import Inputs
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.competition import labels
from darkworlds_cli.competition.names import are_of_different_sets, is_labels, set_of, sky_id
from darkworlds_cli.config import Config
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats import sources
from darkworlds_cli.formats.sources import Source, natural_order
from darkworlds_cli.kinds import parse_sky
from darkworlds_cli.sky import Labelled, Sky

Halos = int | Literal["auto"] | None


def with_counts(skies: list[Source], counts: Source | None, halos: Halos = None) -> Inputs:
    if isinstance(halos, int):
        return Inputs(skies, [halos] * len(skies), f"{halos} in every sky")
    if counts is None or halos == "auto":
        return Inputs(
            skies, [None] * len(skies), "inferred" if halos else "inferred, as none were given"
        )
    given = labels.labels_for([sky.name for sky in skies], labels.read_counts(counts), counts.name)
    return Inputs(skies, given, f"from {counts.name}")


def find_inputs(paths: Sequence[Path], counts: Path | None = None, halos: Halos = None) -> Inputs:
    if counts is not None and halos is not None:
        raise InputError("give --counts or --halos, not both")
    found = list(sources.walk(paths))
    skies = _skies(found, paths, counts)
    return with_counts(skies, Source.of(counts) if counts else labels_beside(skies, found), halos)


def find_labelled(paths: Sequence[Path], truth: Path, config: Config) -> Labelled:
    found = list(sources.walk(paths))
    if {set_of(source.name) for source in found if not is_labels(source.name)} >= {
        "training",
        "test",
    }:
        found = [source for source in found if set_of(source.name) != "test"]
    return read_labelled(_skies(found, paths, truth), Source.of(truth), config)


def read_labelled(skies: list[Source], truth: Source, config: Config) -> Labelled:
    truths = labels.labels_for([sky.name for sky in skies], labels.read_truth(truth), truth.name)
    return [(read_competition_sky(sky, config), t) for sky, t in zip(skies, truths, strict=True)]


def read_competition_sky(source: Source, config: Config) -> Sky:
    sky = parse_sky(source.name, source.read(), config)
    if isinstance(sky, Catalogue):
        raise InputError(f"{source.name} is a real catalogue; truth needs skies with x,y,e1,e2")
    return sky


def _skies(found: list[Source], paths: Sequence[Path], label_file: Path | None) -> list[Source]:
    """The counts or truth may lie among the skies, under any name."""
    if label_file is not None:
        name, real = label_file.name, label_file.resolve()
        found = [s for s in found if not (s.name.endswith(name) and Path(s.name).resolve() == real)]
    return skies_among(found, some(map(str, paths)))


def skies_among(files: Iterable[Source], where: str) -> list[Source]:
    """In numeric order, and one file for each sky."""
    skies: dict[str, Source] = {}
    for source in files:
        if is_labels(source.name):
            continue
        first = skies.setdefault(sky_id(source.name).casefold(), source)
        if first is not source and Path(first.name).resolve() != Path(source.name).resolve():
            two_sets = are_of_different_sets(first.name, source.name)
            fix = "give one set's folder, or use `run`" if two_sets else "remove or rename one"
            raise InputError(
                f"two files hold {sky_id(source.name)}: {first.name} and {source.name}; {fix}"
            )
    if not skies:
        raise InputError(f"no sky files in {where}; they end in .csv, .tsv, .txt, .dat or .fits")
    return sorted(skies.values(), key=lambda source: natural_order(sky_id(source.name)))


def labels_beside(skies: list[Source], found: list[Source]) -> Source | None:
    """The competition's counts or truth for these skies: among `found`, or a little above them."""
    sets = {set_of(sky.name) for sky in skies}
    if sets not in ({"training"}, {"test"}):
        return None
    above = [
        folder for folder in Path(skies[0].name).absolute().parents if os.access(folder, os.R_OK)
    ]
    files = (
        Source.of(path)
        for folder in [folder for folder in above if folder.is_dir()][:3]
        for path in sorted(folder.glob("[Tt]*_[Hh][Aa][Ll][Oo]*"))
    )
    return next(
        (s for s in (*found, *files) if is_labels(s.name) and {set_of(s.name)} == sets), None
    )
