# Broad priors for real clusters. Nothing here is trained, or taken from the competition.
# docs/config.md explains every key. A config can override any of them, under `priors`.
format: 2
method: bayesian
values:
  # These priors apply when the cluster's redshift is known.
  physical:
    # The mass is M200, in units of 1e14 solar masses times 70 / `cosmology.hubble`. This prior is
    # nearly flat in the shear that the mass causes, so it favours no size of signal, and its low
    # bound changes no answer.
    mass: {kind: power-law, low: 0.001, high: 60, power: 0.8}
    # The median concentration is exp(1.53) = 4.6, at a mass of 1 and a redshift of 0.
    concentration: {kind: log-normal, mean: 1.53, sd: 0.4}
    mass_power: -0.085
    redshift_power: -0.45
  # These apply when it is not known. The unit of length is then the shape noise times the
  # spacing between galaxies, which may come to about 4 arcseconds.
  families:
    nfw: {strength_power: 1, radius: 11, radius_power: 0.5}
  main:
    mass: {kind: uniform, low: 0.001, high: 40}   # Here this is the strength, kappa_s times r_s.
    size: {kind: log-normal, mean: 0, sd: 1.1}    # This multiplies the scale radius r_s.
    ellipticity: 0.1                              # This applies with a redshift too.
  shapes: {likelihood: measured}
