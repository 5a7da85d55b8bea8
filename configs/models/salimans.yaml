format: 1
method: bayesian
values:
  families:
    flat-core: {share: 1.0, strength: 1.0, strength_power: 1.0, radius: 1.0, radius_power: 0.0}
  main:
    mass: {kind: log-uniform, low: 41.4015, high: 185.724}
    size: {kind: fixed, value: 238.427}
    ellipticity: 0.0
  shapes: {likelihood: linear, sigma: 0.212225, spread: 0.0, outliers: 0.0, hole_edge: 1.0, 
      hole_blur: 0.001, leak: 0.0, tails: 30.0}
  faint:
    mass: {kind: fixed, value: 20.3201}
    size: {kind: fixed, value: 65.0329}
    ellipticity: 0.0
training: {skies: 240, acceptance: 0.31851851851851853, rhat: 1.0150757907915922}
summary:
- {parameter: main.mass.low, mean: 41.22, sd: 1.811, mcse: 0.1194, median: 41.4, 2.5%: 37.92, 97.5%: 
    44.41, efficiency: 0.2556}
- {parameter: main.mass.high, mean: 185.9, sd: 4.017, mcse: 0.3699, median: 185.7, 2.5%: 178.7, 
    97.5%: 194.4, efficiency: 0.131}
- {parameter: main.size.value, mean: 238.1, sd: 6.369, mcse: 0.462, median: 238.4, 2.5%: 226.1, 
    97.5%: 249.1, efficiency: 0.2111}
- {parameter: faint.mass.value, mean: 20.35, sd: 0.5843, mcse: 0.03679, median: 20.32, 2.5%: 19.2, 
    97.5%: 21.46, efficiency: 0.2803}
- {parameter: faint.size.value, mean: 65.03, sd: 6.087, mcse: 0.4348, median: 65.03, 2.5%: 51.89, 
    97.5%: 77.95, efficiency: 0.2178}
- {parameter: shapes.sigma, mean: 0.2122, sd: 0.000301, mcse: 1.476e-05, median: 0.2122, 2.5%: 
    0.2116, 97.5%: 0.2127, efficiency: 0.4622}
