"""How halos bend light: profiles, shape likelihoods, priors, signal maps and the simulator."""
