"""Bayesian inference: one sampler, whose settings make each preset."""
