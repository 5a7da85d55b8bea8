"""From a table in RA and Dec to calibrated galaxies on the sphere."""
