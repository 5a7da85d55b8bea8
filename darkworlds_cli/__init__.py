"""Find dark-matter halos from the shapes of the galaxies behind them. See `api` for notebooks."""

__version__ = "0.4.0"
