format: 1
method: bayesian
values:
  families:
    flat-core: {share: 1.0, strength: 1.0, strength_power: 1.0, radius: 1.0, radius_power: 0.0}
  main:
    mass: {kind: log-uniform, low: 41.2028, high: 185.343}
    size: {kind: fixed, value: 239.331}
    ellipticity: 0.0
  shapes: {likelihood: linear, sigma: 0.212216, spread: 0.0, outliers: 0.0, hole_edge: 1.0, 
      hole_blur: 0.001, leak: 0.0, tails: 30.0}
  faint:
    mass: {kind: fixed, value: 20.3238}
    size: {kind: fixed, value: 64.0398}
    ellipticity: 0.0
training: {skies: 240, acceptance: 0.35462962962962963, rhat: 1.0159469568206079}
summary:
- {parameter: main.mass.low, mean: 41.27, sd: 1.888, mcse: 0.1346, median: 41.2, 2.5%: 37.74, 97.5%: 
    44.86, efficiency: 0.2188}
- {parameter: main.mass.high, mean: 185.7, sd: 4.027, mcse: 0.3746, median: 185.3, 2.5%: 178.7, 
    97.5%: 194.0, efficiency: 0.1284}
- {parameter: main.size.value, mean: 238.5, sd: 6.085, mcse: 0.4611, median: 239.3, 2.5%: 226.9, 
    97.5%: 250.1, efficiency: 0.1935}
- {parameter: faint.mass.value, mean: 20.31, sd: 0.5613, mcse: 0.03427, median: 20.32, 2.5%: 19.23, 
    97.5%: 21.32, efficiency: 0.2981}
- {parameter: faint.size.value, mean: 64.48, sd: 5.735, mcse: 0.3961, median: 64.04, 2.5%: 52.68, 
    97.5%: 74.7, efficiency: 0.233}
- {parameter: shapes.sigma, mean: 0.2122, sd: 0.0003061, mcse: 1.5e-05, median: 0.2122, 2.5%: 0.2116,
  97.5%: 0.2128, efficiency: 0.4623}
