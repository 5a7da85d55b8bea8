"""Sets of points in the plane, as complex x + iy: matching them, and their medians."""
