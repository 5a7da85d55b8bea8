"""Single clusters, found or known: their masses and their shear profiles."""
