format: 2
method: bayesian
values:
  families:
    flat-core: {share: 1.0, strength: 1.0, strength_power: 1.0, radius: 1.0, radius_power: 0.0}
  main:
    mass: {kind: log-uniform, low: 41.7203, high: 185.876}
    size: {kind: fixed, value: 239.585}
    ellipticity: 0.0
  shapes: {likelihood: linear, sigma: 0.21225, spread: 0.0, outliers: 0.0, hole_edge: 1.0, hole_blur: 
      0.001, leak: 0.0, tails: 30.0, refit_sigma: false}
  faint:
    mass: {kind: fixed, value: 20.4063}
    size: {kind: fixed, value: 65.9063}
    ellipticity: 0.0
  comparable: 0.0
  blank: 0.0
training: {skies: 240, acceptance: 0.48750000000000004, rhat: 1.0326572898119608}
summary:
- {parameter: main.mass.low, mean: 41.54, sd: 1.899, mcse: 0.2286, median: 41.72, 2.5%: 37.38, 97.5%: 
    44.79, efficiency: 0.1916}
- {parameter: main.mass.high, mean: 186.0, sd: 3.979, mcse: 0.4003, median: 185.9, 2.5%: 178.3, 
    97.5%: 193.3, efficiency: 0.2743}
- {parameter: main.size.value, mean: 239.0, sd: 6.744, mcse: 1.275, median: 239.6, 2.5%: 226.2, 
    97.5%: 250.9, efficiency: 0.07775}
- {parameter: faint.mass.value, mean: 20.37, sd: 0.6115, mcse: 0.04544, median: 20.41, 2.5%: 19.16, 
    97.5%: 21.54, efficiency: 0.5032}
- {parameter: faint.size.value, mean: 65.89, sd: 5.966, mcse: 0.4651, median: 65.91, 2.5%: 53.44, 
    97.5%: 78.06, efficiency: 0.457}
- {parameter: shapes.sigma, mean: 0.2123, sd: 0.0003008, mcse: 2.585e-05, median: 0.2123, 2.5%: 
    0.2116, 97.5%: 0.2128, efficiency: 0.3762}
