"""emcee's sampler, for moves that bring their own random numbers."""

from collections.abc import Callable

import emcee

from darkworlds_cli.sky import Array


class Driver(emcee.EnsembleSampler):
    def __init__(self, start: Array, log_prob: Callable[[Array], Array], move: emcee.moves.Move):
        super().__init__(*start.shape, log_prob, moves=move, vectorize=True)
        # Evaluated here, since emcee prints every argument if this is interrupted inside it.
        self.start = emcee.State(start, log_prob(start))

    # emcee would copy its own generator's 624 words at every step, and nothing draws from it.
    random_state = property(lambda self: None, lambda self, state: None)
