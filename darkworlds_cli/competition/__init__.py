"""Kaggle's Observing Dark Worlds: its skies, labels, metric and submissions."""
