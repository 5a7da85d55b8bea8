"""How halos bend light: profiles, shape likelihoods, signal maps and the simulator."""
