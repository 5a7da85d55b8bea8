"""Many targets weighed together: their mean mass, its relation to a column, and their stack."""
