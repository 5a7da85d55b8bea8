# The values of Tim Salimans' winning entry. Sizes are core radii, and sigma² is 0.05.
format: 1
method: bayesian
values:
  families:
    flat-core: {}
  main:
    mass: {kind: log-uniform, low: 40, high: 180}
    size: {kind: fixed, value: 240}
  faint:
    mass: {kind: fixed, value: 20}
    size: {kind: fixed, value: 70}
  shapes: {likelihood: linear, sigma: 0.2236068}
