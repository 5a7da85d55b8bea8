"""From the paths that a user gives to skies with their counts or their truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats import labels, sources
from darkworlds_cli.formats.skies import Reading, parse_sky
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.sky import Labelled, Sky

Halos = int | Literal["auto"] | None


@dataclass(frozen=True)
class Inputs:
    skies: list[Source]
    counts: Sequence[int | None]  # None is to be inferred
    origin: str  # where the counts came from, in words

    @classmethod
    def of(cls, skies: list[Source], counts: Source | None, halos: Halos = None) -> "Inputs":
        if isinstance(halos, int):
            return cls(skies, [halos] * len(skies), f"{halos} in every sky")
        if counts is None or halos == "auto":
            return cls(
                skies, [None] * len(skies), "inferred" + ", as none were given" * (halos is None)
            )
        given = labels.labels_for(
            [sky.name for sky in skies], labels.read_counts(counts), counts.name
        )
        return cls(skies, given, f"from {counts.name}")


def find_inputs(paths: Sequence[Path], counts: Path | None = None, halos: Halos = None) -> Inputs:
    if counts is not None and halos is not None:
        raise InputError("give --counts or --halos, not both")
    found = list(sources.walk(paths))
    skies = _skies(found, paths, counts)
    return Inputs.of(
        skies, Source.of(counts) if counts else sources.labels_beside(skies, found), halos
    )


def find_labelled(paths: Sequence[Path], truth: Path, reading: Reading) -> Labelled:
    found = list(sources.walk(paths))
    if {sources.set_of(source.name) for source in found if not sources.is_labels(source.name)} >= {
        "training",
        "test",
    }:
        found = [source for source in found if sources.set_of(source.name) != "test"]
    return read_labelled(_skies(found, paths, truth), Source.of(truth), reading)


def read_labelled(skies: list[Source], truth: Source, reading: Reading) -> Labelled:
    truths = labels.labels_for([sky.name for sky in skies], labels.read_truth(truth), truth.name)
    return [(read_competition_sky(sky, reading), t) for sky, t in zip(skies, truths, strict=True)]


def read_competition_sky(source: Source, reading: Reading) -> Sky:
    sky = parse_sky(source.name, source.read(), reading)
    if sky.origin is not None:
        raise InputError(f"{source.name} is a real catalogue; truth needs skies with x,y,e1,e2")
    return sky


def _skies(found: list[Source], paths: Sequence[Path], label_file: Path | None) -> list[Source]:
    """The counts or truth may lie among the skies, under any name."""
    if label_file is not None:
        name, real = label_file.name, label_file.resolve()
        found = [s for s in found if not (s.name.endswith(name) and Path(s.name).resolve() == real)]
    return sources.skies_among(found, some(map(str, paths)))
