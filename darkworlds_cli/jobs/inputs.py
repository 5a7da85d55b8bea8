"""From the paths that a user gives to skies with their counts or their truth."""

import contextlib
import functools
import itertools
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from darkworlds_cli.catalogues.clusters.targets import Known, Targets, refuse_one_z_source
from darkworlds_cli.catalogues.reading.target_lists import read_targets
from darkworlds_cli.competition import labels
from darkworlds_cli.competition.labels import are_of_different_sets, is_labels, set_of, sky_id
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.galaxy_tables import is_catalogue, open_galaxies
from darkworlds_cli.formats.sources import Source, natural_order, stem, walk
from darkworlds_cli.jobs.train import in_pixels
from darkworlds_cli.runs.folder import RunFolder
from darkworlds_cli.settings.config import Config
from darkworlds_cli.sky import Labelled, Sky
from darkworlds_cli.solving.reading import parse_sky

Halos = int | Literal["auto"] | None

_SELDOM_SKIES = re.compile(r"readme.*|licen[cs]e.*|(sample_?)?submission", re.IGNORECASE)
_INFERRED = "Searching for halos, whose number is inferred from the shapes"


@dataclass(frozen=True)
class Inputs:
    skies: list[Source]
    known: Sequence[Known]  # of each one's halos
    origin: str  # where that came from, as a sentence
    asks_to_infer: bool = False  # the user did, so it is not just that no count was found
    notes: Sequence[str] = ()  # how a list of targets was read


def find_inputs(
    paths: Sequence[Path],
    config: Config,
    counts: Path | None = None,
    halos: Halos = None,
    centres: Sequence[tuple[float, float]] = (),
    targets: Path | None = None,
    mosaic: bool = False,
) -> Inputs:
    """At most one of `counts`, `halos`, `centres` and `targets` may be given."""
    options = {
        "--counts": counts,
        "--halos": halos,
        "--centre": centres or None,
        "--targets": targets,
    }
    if len(given := [option for option, value in options.items() if value is not None]) > 1:
        raise InputError(f"give {given[0]} or {given[1]}, not both")
    if mosaic and counts:
        raise InputError("a mosaic is one field, so give --halos in place of --counts")
    found = list(walk(paths))
    source = labels.counts_in(counts, found) if counts else None
    files = _sky_files(found, config, Source.of(targets) if targets else source)
    skies = [_mosaic(files, paths)] if mosaic else skies_among(files, some(map(str, paths)))
    if source:
        origin = f"The halo counts are from {source.name}"
        return Inputs(skies, [*map(Known, _counts_in(source, skies))], origin)
    if centres:
        origin = f"Weighing a cluster at {'each' if centres[1:] else 'the'} given centre"
        return Inputs(skies, [Known.at(centres)] * len(skies), origin)
    if targets:
        return _with_targets(skies, targets, config)
    return with_counts(skies, found, halos)


def are_catalogues(skies: Sequence[Source], config: Config) -> bool:
    """Whether the first file that can be read has RA and Dec."""
    for source in skies[0].parts or skies:
        if set_of(source.name):
            break
        with contextlib.suppress(InputError):
            return is_catalogue(source.name, source.read(), config.input)
    return False


def _mosaic(files: list[Source], paths: Sequence[Path]) -> Source:
    """All the files as one field, which has their folder's name."""
    if not (parts := [*{source.place: source for source in files}.values()]):
        raise _no_sky_files(some(map(str, paths)))
    common = Path(os.path.commonpath([path.absolute() for path in paths])).resolve()
    name = str(common.with_name(common.name.removesuffix(".zip")) if common.name else "mosaic")
    return Source.mosaic(name, sorted(parts, key=lambda part: natural_order(part.name)))


def _with_targets(skies: list[Source], file: Path, config: Config) -> Inputs:
    """Only the catalogues that have a target. A single one needs no `sky` column."""
    listed, notes = read_targets(str(file), Source.of(file).read())
    every, origin = tuple(itertools.chain(*listed.values())), f"Weighing the targets in {file}"
    refuse_one_z_source(str(file), every, config.cosmology)
    if skies[0].parts:  # a mosaic holds every target
        return Inputs(skies, [Known(targets=every)], origin, notes=notes)
    by_id = {sky_id(source.name).casefold(): source for source in skies}
    if len(skies) == 1:
        by_id[""] = skies[0]
    targets: dict[str, Targets] = {}
    if unknown := [sky or "an empty `sky`" for sky in listed if stem(sky).casefold() not in by_id]:
        raise InputError(
            f"{file} has targets in {some(unknown)}, but the catalogues are "
            f"{some(sky_id(source.name) for source in skies)}. A target's `sky` is its "
            "catalogue's file name, without the suffix; correct or remove those rows"
        )
    for sky, its_targets in listed.items():
        name = by_id[stem(sky).casefold()].name
        targets[name] = (*targets.get(name, ()), *its_targets)
    chosen = [source for source in skies if source.name in targets]
    if passed_over := [sky_id(source.name) for source in skies if source.name not in targets]:
        origin += f", which has none in {some(passed_over, 3)}"
    return Inputs(
        chosen, [Known(targets=targets[source.name]) for source in chosen], origin, notes=notes
    )


def with_counts(skies: list[Source], found: list[Source], halos: Halos) -> Inputs:
    """Unless `halos` says otherwise, each of the competition's skies has its own set's count."""
    if isinstance(halos, int):
        return Inputs(skies, [Known(halos)] * len(skies), f"The halo count is fixed at {halos}")
    if halos == "auto":
        return Inputs(skies, [Known()] * len(skies), _INFERRED, asks_to_infer=True)
    given: dict[str, int] = {}
    origins = []
    for name in ("training", "test"):
        members = [sky for sky in skies if set_of(sky.name) == name]
        if members and (file := labels_beside(members, found)):
            given |= zip((sky.name for sky in members), _counts_in(file, members), strict=True)
            origins.append(f"from {file.name}")
    if others := [sky_id(sky.name) for sky in skies if sky.name not in given]:
        origins.append(f"inferred for {some(others, 3)}")
    origin = f"The halo counts are {', and '.join(origins)}" if given else _INFERRED
    return Inputs(skies, [Known(given.get(sky.name)) for sky in skies], origin)


def _counts_in(file: Source, skies: list[Source]) -> list[int]:
    return labels.labels_for([sky.name for sky in skies], labels.read_counts(file), file.name)


def labels_beside(skies: list[Source], found: list[Source]) -> Source | None:
    """The counts or truth for one set's skies: among `found`, or a little above the skies."""
    parents = Path(skies[0].name).absolute().parents
    above = [folder for folder in parents if os.access(folder, os.R_OK) and folder.is_dir()][:3]
    nearby = (
        Source.on_disk(path)
        for folder in above
        for path in sorted(folder.glob("[Tt]*_[Hh][Aa][Ll][Oo]*"))
    )
    wanted = set_of(skies[0].name)
    return next(
        (s for s in (*found, *nearby) if is_labels(s.name) and set_of(s.name) == wanted), None
    )


def find_labelled(paths: Sequence[Path], truth: Path | Source, config: Config) -> Labelled:
    """In a folder with both of the competition's sets, the training skies."""
    found = list(walk(paths))
    if {set_of(s.name) for s in found if not is_labels(s.name)} >= {"training", "test"}:
        found = [source for source in found if set_of(source.name) != "test"]
    file = truth if isinstance(truth, Source) else labels.truth_in(truth)
    skies = skies_among(_sky_files(found, config, file), some(map(str, paths)))
    truths = labels.truths_for([sky.name for sky in skies], file, config.input.side)
    return [(read_competition_sky(sky, config), t) for sky, t in zip(skies, truths, strict=True)]


def read_competition_sky(source: Source, config: Config) -> Sky:
    return in_pixels(source.name, parse_sky(source.name, source.read(), config))


def _sky_files(found: Iterable[Source], config: Config, listing: Source | None) -> list[Source]:
    """The counts, truth or targets may lie among the skies, under any name."""
    place, is_run = listing and listing.place, functools.cache(lambda path: RunFolder(path).exists)
    return [s for s in found if s.place != place and not _is_other_file(s, config, is_run)]


def _no_sky_files(where: str) -> InputError:
    return InputError(f"no sky files in {where}; they end in .csv, .txt, .fits or the like")


def _is_other_file(source: Source, config: Config, is_run: Callable[[Path], bool]) -> bool:
    """Whether a file that a search found is plainly no sky. Its name alone never decides that."""
    if source.found_in is None or set_of(source.name):
        return False
    path = Path(source.name)
    runs = [p for p in path.parents if p.is_relative_to(source.found_in) and is_run(p)]
    # A folder of skies may be its own run folder. Then only the run's own files are in doubt.
    in_a_run = any(run != source.found_in or RunFolder(run).owns(path) for run in runs)
    if stem(source.name).lower().endswith("benchmark"):
        is_doubted = source.suits(labels.read_submission)
    else:
        is_doubted = in_a_run or bool(_SELDOM_SKIES.fullmatch(stem(source.name)))
    return is_doubted and not source.suits(lambda s: open_galaxies(s.name, s.read(), config.input))


def skies_among(files: Iterable[Source], where: str) -> list[Source]:
    """In numeric order, and one file for each sky."""
    skies: dict[str, Source] = {}
    for source in files:
        if is_labels(source.name):
            continue
        first = skies.setdefault(sky_id(source.name).casefold(), source)
        if first.place != source.place:
            two_sets = are_of_different_sets(first.name, source.name)
            fix = "give one set's folder, or use `run`" if two_sets else "remove or rename one"
            raise InputError(
                f"two files hold {sky_id(source.name)}: {first.name} and {source.name}; {fix}"
            )
    if not skies:
        raise _no_sky_files(where)
    return sorted(skies.values(), key=lambda source: natural_order(sky_id(source.name)))
