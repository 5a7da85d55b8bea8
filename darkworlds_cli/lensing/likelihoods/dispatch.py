"""The one compiled function through which every likelihood is called."""

from darkworlds_cli.compiled.wrappers import kernel, switch
from darkworlds_cli.lensing.likelihoods import LIKELIHOODS, NoiseValues, load_likelihood
from darkworlds_cli.sky import Array, Box

_likelihood = switch("likelihood", [load_likelihood(name).log_likelihood for name in LIKELIHOODS])


@kernel
def log_likelihood(
    galaxies: Array, size: int, box: Box, noise: NoiseValues, lenses: Array, field: Array
) -> float:
    """ln p(shapes | lenses) for `size` packed galaxies, padding aside, in a sky that fills `box`.

    `field` is the summed field of `lenses` [halo, LENS_COLUMNS]. It is used as scratch space.
    """
    return _likelihood(noise.likelihood, galaxies, size, box, noise, lenses, field)
