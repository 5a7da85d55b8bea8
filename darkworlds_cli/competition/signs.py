"""Check a sky's sign convention. A wrong sign still makes peaks, but lower ones."""

from darkworlds_cli.errors import SettingError
from darkworlds_cli.formats.galaxy_tables import Reading
from darkworlds_cli.lensing import maps
from darkworlds_cli.lensing.significance import LookElsewhere
from darkworlds_cli.sky import Sky

_CLEARLY_ABOVE = 1.35  # another convention must peak this many times higher


def check_signs(name: str, sky: Sky, reading: Reading, core: float, believable: float) -> None:
    """Refuse, with the flags to use, a sky in which negating e1, e2 or both is clearly better.

    `core` is the matched filter's. The other peak's significance must be above `believable`.
    """
    if not reading.check_signs:
        return
    present, mirrored = (maps.snr_map(sky.with_shapes(e), core) for e in (sky.e, sky.e.conj()))
    peaks = {
        (True, False): -mirrored.min(),
        (False, True): mirrored.max(),
        (True, True): -present.min(),
    }
    negate, peak = max(peaks.items(), key=lambda item: item[1])
    if (
        peak <= _CLEARLY_ABOVE * present.max()
        or LookElsewhere.of(sky, core).significance(peak) <= believable
    ):
        return
    given = reading.flip_e1, reading.flip_e2
    flags = zip(("--flip-e1", "--flip-e2"), negate, given, strict=True)
    advice = " ".join(flag for flag, change, is_given in flags if change != is_given)
    if advice and any(given):
        advice += " as the only flip"
    raise SettingError(
        f"{name}: the shapes' signs look wrong. Another convention peaks at S/N {peak:.1f}, and "
        f"this one at {present.max():.1f}. Use {advice or 'no flip option'}, "
        "or --no-sign-check to insist",
        setting=advice or "no flip",
    )
