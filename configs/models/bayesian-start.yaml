# Where training starts: a first, rough fit to the competition's skies.
format: 2
method: bayesian
values:
  families:
    isothermal: {share: 0.5, strength: 290, strength_power: 0.667, radius: 1, radius_power: 0}
    nfw: {share: 0.5, strength: 208.6, strength_power: 0.64, radius: 1400, radius_power: 0.42}
  main:
    mass: {kind: uniform, low: 0.1, high: 1.1}
    ellipticity: 0.08
  faint:
    mass: {kind: uniform, low: 0.01, high: 0.11}
  shapes:
    {likelihood: source, sigma: 0.213, spread: 0.1, outliers: 0.0004, hole_edge: 1.0,
     hole_blur: 0.2, leak: 0.005, refit_sigma: true}
  # Not trained: the competition has no such skies, but other people's may.
  comparable: 0.05
  blank: 0.05
