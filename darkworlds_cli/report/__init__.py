"""The HTML page and the figures."""
