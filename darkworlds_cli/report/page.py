"""The report: one HTML file, whose script draws everything from the data embedded in it."""

import base64
from dataclasses import dataclass
from importlib.resources import files

import msgspec
import numpy as np
import pandas as pd

from darkworlds_cli.answer import Answer
from darkworlds_cli.competition import comparison
from darkworlds_cli.competition.score import measure
from darkworlds_cli.methods.subtraction.counting import ratios_of
from darkworlds_cli.report.views import View
from darkworlds_cli.sky import Array, Row, Truth

MAX_DRAWN = 500  # in each set; the others have a row in the table, and `report --sky` draws them
_MAP_STEP = 0.25  # of signal to noise, in a byte


@dataclass(frozen=True)
class Entry:
    row: Row  # as in skies.csv
    answer: Answer | None  # None if it failed
    truth: Truth | None
    picture: Row | None


def picture(view: View) -> Row:
    """A sky's drawing, in a few kilobytes."""
    left, bottom, width, height = box = view.sky.footprint.box
    places, lengths, phases = view.sticks()
    sticks = [(places.real - left) / width, (places.imag - bottom) / height]
    sticks += [lengths, phases / (2 * np.pi) % 1]
    density = view.density()
    return {
        "box": box,
        "unit": view.sky.unit,
        "notes": view.sky.notes,
        "sticks": _bytes(255 * np.transpose(sticks)),
        "maps": {
            name: _bytes(128 + values / _MAP_STEP) for name, values in view.signal_maps().items()
        },
        "density": None if density is None else _bytes(255 * density),
        "profile": view.shear_profile(),
        "rounds": [found._asdict() for found in view.answer.rounds],
    }


def _bytes(values: Array) -> Row:
    data = np.clip(np.rint(values), 0, 255).astype(np.uint8).tobytes()
    return {"shape": values.shape, "data": base64.b64encode(data).decode()}


def page(sets: dict[str, list[Entry]], settings: Row) -> str:
    data = {
        "settings": settings,
        "mapStep": _MAP_STEP,
        "sets": [_set(*item) for item in sets.items()],
    }
    # No "<" may reach the page from the data, or a sky's name could end the script.
    text = msgspec.json.encode(_rounded(data)).decode().replace("<", "\\u003c")
    html, style, script = (
        (files(__package__) / f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    return html.replace("/*style*/", style).replace("/*script*/", script).replace("/*data*/", text)


def is_written_page(data: bytes) -> bool:
    return data.startswith(b"<!doctype html>") and b"<title>darkworlds report</title>" in data[:300]


def _rounded(value: object) -> object:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    return float(f"{value:.8g}") if isinstance(value, float) else value


def _set(name: str, entries: list[Entry]) -> Row:
    statuses = pd.Series([entry.row["status"] for entry in entries]).value_counts()
    summary = {"skies": len(entries)} | {str(key): int(n) for key, n in statuses.items()}
    skies: list[Row] = [
        {
            "row": dict(entry.row),
            "halos": [halo.row for halo in entry.answer.halos] if entry.answer else [],
            "truth": [[p.real, p.imag] for p in entry.truth.positions.tolist()]
            if entry.truth
            else [],
            "picture": entry.picture,
        }
        for entry in entries
    ]
    scored = [
        (sky, e.answer, e.truth)
        for sky, e in zip(skies, entries, strict=True)
        if e.answer and e.truth
    ]
    content = {"name": name, "summary": summary, "skies": skies, "ratios": _ratios(entries)}
    if any(len(truth.positions) for _, _, truth in scored):
        content |= _against_truth(*map(list, zip(*scored, strict=True)))
    return content


def _against_truth(skies: list[Row], answers: list[Answer], truths: list[Truth]) -> Row:
    errors = measure([answer.positions for answer in answers], truths)
    totals = np.bincount(errors.sky, errors.distance, len(skies))
    for sky, truth, total in zip(skies, truths, totals.tolist(), strict=True):
        count = len(truth.positions)
        sky["row"] |= {"true halos": count, "error": total / count if count else None}
    breakdown = errors.breakdown()
    groups = {"all": errors.summary()} | breakdown["by_role"]
    groups |= {f"in skies of {n}": figures for n, figures in breakdown["by_count"].items()}
    confusion = pd.crosstab(
        np.array([len(t.positions) for t in truths]), np.array([len(a.halos) for a in answers])
    )
    return {
        "errors": [{"group": name} | figures for name, figures in groups.items()],
        "counted": any(answer.count_probabilities for answer in answers),
        "coverage": [
            {
                "radius": name.replace("_", " "),
                "holds the truth": f"{held.mean():.1%}",
                "halos": len(held),
            }
            for name, (held, _) in comparison.coverage(answers, truths).items()
        ],
        "confusion": [
            {"true count": int(str(count))} | {f"found {n}": int(skies) for n, skies in row.items()}
            for count, row in confusion.iterrows()
        ],
    }


def _ratios(entries: list[Entry]) -> list[Row]:
    """Each ratio's quantiles among the skies of each count: the true one, if that is known."""
    groups: dict[str, list[Array]] = {}
    for entry in entries:
        if entry.answer and entry.answer.rounds:
            count = (
                f"{len(entry.truth.positions)} true"
                if entry.truth
                else f"{len(entry.answer.halos)} found"
            )
            groups.setdefault(count, []).append(
                ratios_of([found.strength for found in entry.answer.rounds])
            )
    quantiles = {
        name: np.quantile(groups[name], np.linspace(0, 1, 51), axis=0).T for name in sorted(groups)
    }
    return [
        {
            "name": f"m{index + 2} / m{index + 1}",
            "curves": dict(zip(quantiles, (c.tolist() for c in curves), strict=True)),
        }
        for index, curves in enumerate(zip(*quantiles.values(), strict=True))
    ]
