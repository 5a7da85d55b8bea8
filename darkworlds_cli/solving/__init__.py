"""One way through for every field: plan its regions, solve each, and join their answers."""
