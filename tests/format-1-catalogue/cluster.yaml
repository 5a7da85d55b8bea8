# Broad priors for real clusters. Nothing here is trained, or taken from the competition.
# With the measured likelihood, the unit of length is the shape noise times the galaxies' spacing.
format: 1
method: bayesian
values:
  families:
    nfw: {strength_power: 1, radius_power: 1}
  main:
    mass: {kind: log-uniform, low: 0.7, high: 40}   # the strength: kappa_s times r_s
    size: {kind: log-uniform, low: 1.2, high: 25}   # 1 / kappa_s
  shapes: {likelihood: measured, tails: 30}         # the fitted tails are at least this heavy
