# Broad priors for real clusters. Nothing here is trained, or taken from the competition.
format: 2
method: bayesian
values:
  # With the lens's redshift. The mass is M200 in 1e14 solar masses. Its prior is nearly flat in
  # the shear that it causes, so it favours no size of signal, and its low bound changes no answer.
  physical:
    mass: {kind: power-law, low: 0.001, high: 60, power: 0.8}
    concentration: {kind: log-normal, mean: 1.53, sd: 0.4}  # 4.6 at a mass of 1 and z = 0
    mass_power: -0.085
    redshift_power: -0.45
  # Without it. The unit of length is the shape noise times the galaxies' spacing, such as 4 arcsec.
  families:
    nfw: {strength_power: 1, radius: 11, radius_power: 0.5}
  main:
    mass: {kind: uniform, low: 0.001, high: 40}   # the strength: kappa_s times r_s
    size: {kind: log-normal, mean: 0, sd: 1.1}    # scales r_s
    ellipticity: 0.1                              # used with a redshift too
  shapes: {likelihood: measured}
