"""Solve many skies into a run folder, in parallel, and survive what goes wrong."""
