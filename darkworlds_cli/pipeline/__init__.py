"""Whole jobs: configs, the batch runner and the run folder."""
