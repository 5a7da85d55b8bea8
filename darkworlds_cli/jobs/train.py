"""Learn a model from labelled skies, for `train`, `run` and the API."""

from darkworlds_cli.batch.compiling import compile_now
from darkworlds_cli.batch.local_pool import LocalPool
from darkworlds_cli.batch.progress import SILENT, Progress
from darkworlds_cli.batch.workers import Pool
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.clusters.targets import Known
from darkworlds_cli.errors import InputError
from darkworlds_cli.methods.interface import Training
from darkworlds_cli.sky import Labelled, Sky
from darkworlds_cli.solving.checks import check_pixel_sky
from darkworlds_cli.solving.solver import Solver


def check_and_train(start: Solver, labelled: Labelled, progress: Progress = SILENT) -> Training:
    for sky, truth in labelled:
        check_pixel_sky(start, sky.id, in_pixels(sky.id, sky), Known(len(truth.positions)))
    return train(start, labelled, LocalPool(start.config.jobs), progress)


def train(start: Solver, labelled: Labelled, pool: Pool, progress: Progress) -> Training:
    compile_now(start.method.compiled_for_training, pool, progress)
    used = min(len(labelled), start.config.max_training_skies)
    progress.say(f"Training on {used:,} of {len(labelled):,} labelled skies")
    training = start.train(labelled, pool.each)
    if training.warning:
        progress.say(training.warning)
    return training


def in_pixels(name: str, sky: Sky) -> Sky:
    if isinstance(sky, Catalogue):
        raise InputError(f"{name} is a real catalogue; truth needs skies with x,y,e1,e2")
    return sky
