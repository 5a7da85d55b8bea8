"""The usual way to weigh a cluster: CLMM's shear profile about a known centre, and stock emcee.

    python scripts/profile_fit.py MOCK [FIELDS]      needs clmm, pyccl and emcee

It is given the true redshift, and the true centre or else the one in targets.csv. It fits M200 and
c, under flat priors on their logarithms, to ten bins of excess surface density from 0.3 to 3 Mpc,
with shape noise as the only error.
"""

import sys
import time
import warnings
from pathlib import Path

import clmm
import emcee
import numpy as np
from astropy.table import Table

warnings.filterwarnings("ignore")
COSMOLOGY = clmm.Cosmology(H0=70, Omega_dm0=0.254, Omega_b0=0.046, Omega_k0=0)


def weigh(galaxies, ra, dec, z):
    """The 16th, 50th and 84th percentiles of M200."""
    galaxies = galaxies[galaxies["z"] > z + 0.1]
    galaxies["id"] = np.arange(len(galaxies))
    cluster = clmm.GalaxyCluster(
        "cluster",
        float(ra),
        float(dec),
        float(z),
        clmm.GCData(galaxies, meta={"coordinate_system": "euclidean"}),
    )
    cluster.compute_tangential_and_cross_components(is_deltasigma=True, cosmo=COSMOLOGY)
    cluster.galcat["w_ls"] = cluster.galcat["sigma_c"] ** -2
    bins = clmm.make_bins(0.3, 3, 10, method="evenlog10width")
    profile = cluster.make_radial_profile("Mpc", bins=bins, cosmo=COSMOLOGY, use_weights=True)
    thinness = np.average(1 / cluster.galcat["sigma_c"], weights=cluster.galcat["w_ls"])
    model = clmm.Modeling(massdef="critical", delta_mdef=200, halo_profile_model="nfw")
    model.set_cosmo(COSMOLOGY)
    radii, signal, error = (np.array(profile[name]) for name in ("radius", "gt", "gt_err"))

    def log_prob(values):
        if not (13 < values[0] < 16 and 0 < values[1] < 1.3):
            return -np.inf
        model.set_mass(10 ** values[0])
        model.set_concentration(10 ** values[1])
        expected = model.eval_excess_surface_density(radii, z) / (
            1 - thinness * model.eval_surface_density(radii, z)
        )
        return -0.5 * np.sum(((signal - expected) / error) ** 2)

    sampler = emcee.EnsembleSampler(16, 2, log_prob)
    sampler.run_mcmc([14.7, 0.6] + 0.05 * np.random.standard_normal((16, 2)), 600)
    return 10 ** np.percentile(sampler.get_chain(discard=150)[..., 0], [16, 50, 84])


if __name__ == "__main__":
    mock = Path(sys.argv[1])
    truth = Table.read(mock / "truth.csv")[: int(sys.argv[2]) if len(sys.argv) > 2 else None]
    if (mock / "targets.csv").exists():
        listed = Table.read(mock / "targets.csv")[: len(truth)]
        truth["ra"], truth["dec"] = listed["ra"], listed["dec"]
    np.random.seed(1)
    began = time.process_time()
    low, middle, high = np.transpose(
        [
            weigh(Table.read(mock / f"catalogues/{h['sky']}.fits"), h["ra"], h["dec"], h["z"])
            for h in truth
        ]
    ) / np.array(truth["m200"])
    print(
        f"median M200 / truth {np.median(middle):.2f}, "
        f"scatter of its logarithm {np.log(middle).std():.2f}, "
        f"68% interval holds {np.mean((low < 1) & (high > 1)):.0%}, "
        f"{(time.process_time() - began) / len(truth):.2f} s a cluster"
    )
