"""The galaxies' redshifts as distributions: for all, for each bin, or for each target."""

import numpy as np
import pandas as pd
import pytest
from clusters import beta, field, on_sky, saved, sigma_crit
from support import darkworlds, refused, refused_unchanged, table

from darkworlds_cli import api
from darkworlds_cli.catalogues.depth import depth_of
from darkworlds_cli.settings.config import load_config

Z = np.random.default_rng(0).gamma(3, 0.3, 30_000).clip(0.02, 3.9)
BINS = np.digitize(Z * np.random.default_rng(1).lognormal(0, 0.25, len(Z)), [0.5, 0.9, 1.3])
EDGES = np.linspace(0, 4, 161)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A catalogue with bins in place of redshifts, the bins' n(z), and that of all the galaxies."""
    folder = tmp_path_factory.mktemp("bins")
    catalogue = field({0j: 1e15}, 2, len(Z), 1500.0, noise=0.03, z_lens=0.6, z=Z)
    catalogue["z"] = BINS + 1
    catalogue.rename_column("z", "tomo")
    middles = {"Z_MID": (EDGES[1:] + EDGES[:-1]) / 2}
    counts = {f"BIN{n + 1}": np.histogram(Z[n == BINS], EDGES)[0] for n in range(4)}
    pd.DataFrame(middles | counts).to_csv(folder / "bins.csv", index=False)
    pd.DataFrame(middles | {"n": sum(counts.values())}).to_csv(folder / "all.csv", index=False)
    return saved(catalogue, folder / "a.fits"), folder / "bins.csv", folder / "all.csv"


@pytest.mark.parametrize("z_lens", [0.2, 0.6, 1.1])
def test_each_lens_gets_its_bins_mean_efficiencies(files, z_lens):
    sky, true = api.read_sky(files[0], columns="bin=tomo"), beta(z_lens, Z)
    for path, groups in ((files[1], BINS), (files[2], 0 * BINS)):
        cosmology = load_config("cluster", {"cosmology.z_source": path}).cosmology
        depth = depth_of(sky, cosmology, z_lens)
        mean = sigma_crit(z_lens, 5.0) * beta(z_lens, 5.0) / depth.plane.sigma_crit
        expected = (np.bincount(groups, true) / np.bincount(groups))[groups]
        np.testing.assert_allclose(mean * depth.efficiency, expected, rtol=0.01, atol=1e-3)


@pytest.mark.parametrize("which", [1, 2])
def test_a_file_of_distributions_gives_the_true_mass_and_is_part_of_the_run(files, tmp_path, which):
    (mine := tmp_path / "nz.csv").write_bytes(files[which].read_bytes())
    options = "--columns", "bin=tomo", "--z-lens", 0.6, "--centre", "150,0", "--z-source", mine
    (config := tmp_path / "clear.yaml").write_text(
        "{preset: cluster, cosmology: {cosmic_shear: 0}}"
    )
    command = "infer", files[0], "-c", config, *options, "-o", tmp_path / "run"
    darkworlds(*command)
    assert table(tmp_path / "run", "halos").m200[0] == pytest.approx(1e15, rel=0.1)
    pd.read_csv(mine).eval("Z_MID = 0.9 * Z_MID").to_csv(mine, index=False)
    assert "cosmology.z_source was" in refused_unchanged(tmp_path, *command)


def test_distributions_serve_a_search_and_a_survey(files):
    for mode in ("pointed", "survey"):
        finder = api.Finder("cluster", z_lens=0.6, z_source=files[1], survey={"mode": mode}, jobs=1)
        halo = finder.locate(finder.read_sky(files[0], columns="bin=tomo")).halos[0]
        assert halo.row["m200"] == pytest.approx(1e15, rel=0.25)


def test_bins_and_their_distributions_must_match(files, tmp_path):
    command = "infer", files[0], "--z-lens", 0.6, "-o", tmp_path / "run"
    assert "--columns bin=NAME" in refused(*command, "--z-source", files[1])
    pd.read_csv(files[1]).drop(columns="BIN4").to_csv(tmp_path / "three.csv", index=False)
    said = refused(*command, "--columns", "bin=tomo", "--z-source", tmp_path / "three.csv")
    assert "has 3 bins" in said
    assert "cannot read" in refused(*command, "--z-source", tmp_path / "none.csv")


def test_one_effective_redshift_serves_only_lenses_at_like_distances(tmp_path):
    path = saved(field({-400 + 0j: 1e15}, 3, 8000, 1800.0, 0.05), tmp_path / "a.fits")
    targets = pd.DataFrame([on_sky(-400 + 0j), on_sky(500 + 0j)], columns=["ra", "dec"])

    def weighed(given, **columns):
        targets.assign(**columns).to_csv(tmp_path / "t.csv", index=False)
        options = "--targets", tmp_path / "t.csv", "-o", tmp_path / "run", "--overwrite"
        return darkworlds("infer", path, *options, *given, status=None)

    said = weighed(("--z-source", 1), z=[0.3, 0.7]).stderr
    assert "a file of the galaxies' n(z)" in said and "column z_source" in said
    assert "read 2 from the columns ra, dec, z" in weighed(("--z-source", 1), z=[0.3, 0.32]).stderr
    for given in ((), ("--z-source", 0.5)):
        assert weighed(given, z=[0.3, 0.7], z_source=[1, 1.2]).exit_code == 0
        assert table(tmp_path / "run", "halos").m200[0] == pytest.approx(1e15, rel=0.15)
