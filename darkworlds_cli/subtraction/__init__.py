"""Find the strongest halo, subtract it, and look again."""
