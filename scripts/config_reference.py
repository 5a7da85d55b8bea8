"""Write docs/config.md from the settings' types and the presets' values and comments.

Run it after changing a key: python scripts/config_reference.py
"""

import functools
import json
import re
from pathlib import Path

import msgspec
from msgspec import inspect

from darkworlds_cli.lensing.distributions import Distribution
from darkworlds_cli.methods import METHODS
from darkworlds_cli.settings.config import WholeConfig, load_config
from darkworlds_cli.settings.presets import PRESETS

PAGE = Path(__file__).parents[1] / "docs/config.md"

INTRODUCTION = """\
<!-- scripts/config_reference.py writes this page. Edit that, or the comments in configs/. -->
# Configs, models and priors

A *config* says how a command runs, and a *model file* says what halos and galaxies are like. Both
are YAML. Save this config as `mine.yaml`, and give it as `-c mine.yaml`:

```yaml
preset: cluster
seed: 7
targets:
  centre_error: 30
```

A config needs only the keys that it changes. The others come from the [preset](usage.md#presets)
that the optional key `preset` names, and then from the defaults below. Options on the command line
override the file. Paths are relative to the working folder, and an unknown key is an error.

## Config keys
"""

MODELS = """\
## Changing a prior

Under `priors`, a config may set any key of [a Bayesian model](#a-bayesian-model). The other keys
keep the model's values, and `run.yaml` records the result.

```yaml
preset: cluster
priors:
  physical:
    concentration: 4    # a bare number fixes a value
    mass: {high: 100}   # 1e16 solar masses; the prior's other keys stay
  main:
    ellipticity: 0
```

- Another [`kind` of prior](#kinds-of-prior) replaces the whole prior, so give all of its keys.
- A concentration that is set here is c200 itself, at every mass and redshift. That is, `mass_power`
  and `redshift_power` become 0, unless you set them too or change only the prior's `sd`.
- A key that [does not apply](cluster-model.md#priors) is an error, such as `main.mass` when the
  redshifts are known.
- `train`, `run` and `evaluate` hold these values, and train the rest.

## Model files

`train` writes a model file, and `--model` reads one. To make your own, edit a copy of a file in
[configs/models](../configs/models). It states its `format`, which is 2, and its `method`. The keys
below go under `values`.
"""

PRIORS = """\
## Kinds of prior

Write a prior with its kind and all of that kind's keys, as in
`mass: {kind: log-uniform, low: 0.1, high: 30}`. Every prior is of a positive quantity.
"""

# Trained model files have no comments, so their keys are explained here.
MODEL_KEYS = {
    "families": "The profiles that halos may have. All the halos of one sky share one.",
    "share": "How common this family is, relative to the others.",
    "strength": "The strength of a halo of mass 1.",
    "strength_power": "The strength grows as the mass to this power.",
    "radius": "The radius of a halo of mass 1 and size 1.",
    "radius_power": "The radius grows as the mass to this power.",
    "profile": "Your own [profile](tutorial-method.md#your-own-profile), as a table. Without it, "
    "NAME is `isothermal`, `nfw` or `flat-core`.",
    "main": "The priors of a sky's main halo.",
    "faint": "The same keys for its other halos. Without them, those are like the main one.",
    "mass": "The prior of the halo's mass, in the model's own unit.",
    "size": "The prior of a factor that multiplies the halo's radius.",
    "ellipticity": "The standard deviation of each component of its ellipticity. 0 makes it round.",
    "shapes": "How the galaxies' shapes follow from the halos.",
    "likelihood": "`source` lenses each galaxy exactly, as in the competition. `linear` adds noise "
    "to the shear. `measured` is for real catalogues, and measures their noise itself.",
    "sigma": "The shape noise in each component. It is required, except with `measured`.",
    "spread": "The share by which the lensing differs between galaxies at different distances.",
    "outliers": "The share of galaxies whose shapes are random.",
    "hole_edge": "Galaxies go missing near a halo, where convergence plus shear exceeds this.",
    "hole_blur": "How gradually they go missing on either side of `hole_edge`.",
    "leak": "The share of the galaxies in such a hole that are still seen, with random shapes.",
    "refit_sigma": "Fits each sky's own noise, with `sigma` as the first guess.",
    "comparable": "The share of skies in which every halo is like the main one.",
    "blank": "The share of skies with no halo, unless the count is given or `counts` is set.",
    "physical": "The priors of NFW halos at a known redshift. They replace `mass` and `size`.",
    "physical.mass": "The prior of M200, in units of 1e14 solar masses times 70 / `hubble`.",
    "concentration": "The prior of c200, for a mass of 1 at a redshift of 0. The next two keys "
    "scale it, unless it is set [in a config](#changing-a-prior).",
    "mass_power": "c200 is multiplied by the mass to this power.",
    "redshift_power": "c200 is multiplied by 1 + z to this power.",
    "fraction": "The share of each halo's shear that a round subtracts.",
    "faint_strength": "The typical strength of a faint halo, which `hedge` uses.",
    "thresholds": "For `counting: ratio`, how near 1 each ratio of consecutive strengths must be. "
    "The last serves for all later ratios.",
    "neighbours": "For `counting: neighbours`, how many of the `examples` vote.",
    "examples": "Each training sky's true count, and its ratios of consecutive strengths.",
}

PRIOR_KINDS = {
    "fixed": "The quantity is always `value`.",
    "uniform": "Every value from `low` to `high` is equally likely.",
    "log-uniform": "Its logarithm is uniform, so each factor of ten is equally likely.",
    "power-law": "The quantity raised to `power` is uniform. The power must not be 0.",
    "log-normal": "Its natural logarithm is Gaussian, with this mean and standard deviation.",
    "reciprocal-normal": "One over the quantity is Gaussian, cut off at zero.",
}

_BOUNDS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}
# These limits only guard against overflow, so the page leaves them out.
_NO_REAL_LIMITS = (1e9, 1e12, 2**63 - 1)
_WORDS = {
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.BoolType: "boolean",
    inspect.StrType: "text",
    inspect.VarTupleType: "list",
    inspect.DictType: "section",
    inspect.StructType: "section",
    inspect.NoneType: "`null`",
}
_PRIOR = inspect.type_info(Distribution)


def allowed(kind):
    """A type's choices or limits, or else its name."""
    match kind:
        case inspect.UnionType(types) if getattr(types[0], "tag_field", None) == "kind":
            return "[prior](#kinds-of-prior)"
        case inspect.UnionType(types):
            return ", ".join(map(allowed, types))
        case inspect.LiteralType(values):
            return ", ".join(f"`{value}`" for value in values)
    bounds = {sign: getattr(kind, name, None) for name, sign in _BOUNDS.items()}
    limits = {sign: number(v) for sign, v in bounds.items() if v not in (None, *_NO_REAL_LIMITS)}
    if limits.keys() == {"≥", "≤"}:
        return "{≥} to {≤}".format_map(limits)
    return ", ".join(sign + limit for sign, limit in limits.items()) or _WORDS[type(kind)]


def number(value):
    return f"{value:,}" if isinstance(value, int) else f"{value:g}".replace("e+", "e")


def section_of(kind):
    """The struct whose keys lie under a key of this type, if there is one."""
    if isinstance(kind, inspect.UnionType):
        kind = kind.types[0]
    kind = getattr(kind, "value_type", kind)
    return kind if isinstance(kind, inspect.StructType) and not kind.tag else None


def comments(path):
    """The comment above each key of a YAML file, by the key's dotted path."""
    found, parents, lines = {}, [], []
    for line in path.read_text("utf-8").splitlines():
        if line.lstrip().startswith("# "):
            lines.append(line.lstrip()[2:])
            continue
        if key := re.match(r"( *)(\w+):", line):
            parents[len(key[1]) // 2 :] = [key[2]]
            found[".".join(parents)] = " ".join(lines)
        lines = []
    return found


def explained(text, key):
    if not text:
        raise ValueError(f"{key} has no explanation")
    return text


def shown(value):
    value = msgspec.to_builtins(value)
    if isinstance(value, list | tuple) and len(value) > 5:
        return "see the preset"
    text = f"{value:g}" if isinstance(value, float) else json.dumps(value).replace('"', "")
    return f"`{text}`"


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def config_tables(struct, values, notes, prefix=""):
    """A table of a section's own keys, and then one for each section within it."""
    rows, later = [], []
    for field in struct.fields:
        key, value = prefix + field.name, getattr(values, field.name)
        meaning = explained(notes.get(key), key)
        if inner := section_of(field.type):
            later += [f"### {key}\n\n{meaning}\n", *config_tables(inner, value, notes, f"{key}.")]
        else:
            rows.append([f"`{key}`", shown(value), allowed(field.type), meaning])
    return [table(["Key", "Default", "Allowed", "Meaning"], rows), *later]


def model_rows(struct, prefix=""):
    for field in struct.fields:
        key, default = prefix + field.name, "required"
        if not field.required:
            is_unstated = field.name in ("sigma", "profile")
            default = "none" if is_unstated else shown(field.default)
        meaning = explained(MODEL_KEYS.get(key) or MODEL_KEYS.get(field.name), key)
        yield [f"`{key}`", default, allowed(field.type), meaning]
        # The keys under `faint` are those under `main`, and nobody types a profile's.
        if field.name not in ("faint", "profile") and (inner := section_of(field.type)):
            name = "NAME." if isinstance(field.type, inspect.DictType) else ""
            yield from model_rows(inner, f"{key}.{name}")


def prior_rows():
    for kind in _PRIOR.types:
        keys = ", ".join(f"`{field.name}`" for field in kind.fields)
        yield [f"`{kind.tag}`", explained(PRIOR_KINDS.get(kind.tag), kind.tag), keys]


def page():
    presets = [comments(PRESETS / f"{method}.yaml") for method in ("subtraction", "bayesian")]
    notes = functools.reduce(dict.__or__, presets)
    parts = [INTRODUCTION, *config_tables(inspect.type_info(WholeConfig), load_config(), notes)]
    parts.append(MODELS)
    for name in ("bayesian", "subtraction"):
        rows = model_rows(inspect.type_info(METHODS[name].model_type))
        parts += [f"### A {name} model\n", table(["Key", "Default", "Allowed", "Meaning"], rows)]
    return "\n".join([*parts, PRIORS, table(["Kind", "Meaning", "Keys"], prior_rows())])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
