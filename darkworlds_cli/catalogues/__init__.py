"""Real shear catalogues: reading, checking, and what their answers gain."""
