"""Wide fields: cut into tiles, searched for every cluster, and joined into one list."""
