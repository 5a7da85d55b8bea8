"""How this package uses numba: its wrappers, its cache, threads and fast arithmetic."""
