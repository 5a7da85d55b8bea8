format: 1
method: bayesian
values:
  families:
    flat-core: {share: 1.0, strength: 1.0, strength_power: 1.0, radius: 1.0, radius_power: 0.0}
  main:
    mass: {kind: log-uniform, low: 40.87352916734482, high: 187.54225221413782}
    size: {kind: fixed, value: 238.6756841087479}
    ellipticity: 0.0
  shapes: {likelihood: linear, sigma: 0.2122415046231039, spread: 0.0, outliers: 0.0, hole_edge: 1.0,
    hole_blur: 0.001, leak: 0.0, tails: 30.0}
  faint:
    mass: {kind: fixed, value: 20.36483028314383}
    size: {kind: fixed, value: 63.97232423680614}
    ellipticity: 0.0
training: {skies: 240, acceptance: 0.44166666666666665, rhat: 1.261122397686489}
summary:
- {parameter: main.mass.low, mean: 40.77, sd: 2.233, mcse: 0.5655, median: 40.87, 2.5%: 36.03, 97.5%: 
    44.84, efficiency: 0.01732}
- {parameter: main.mass.high, mean: 187.9, sd: 4.306, mcse: 1.245, median: 187.5, 2.5%: 179.8, 97.5%: 
    196.7, efficiency: 0.01329}
- {parameter: main.size.value, mean: 238.7, sd: 6.176, mcse: 0.5908, median: 238.7, 2.5%: 227.6, 
    97.5%: 250.6, efficiency: 0.1214}
- {parameter: faint.mass.value, mean: 20.36, sd: 0.5632, mcse: 0.04116, median: 20.36, 2.5%: 19.28, 
    97.5%: 21.54, efficiency: 0.208}
- {parameter: faint.size.value, mean: 64.38, sd: 5.983, mcse: 0.4897, median: 63.97, 2.5%: 52.8, 
    97.5%: 75.67, efficiency: 0.1659}
- {parameter: shapes.sigma, mean: 0.2122, sd: 0.0002993, mcse: 1.993e-05, median: 0.2122, 2.5%: 
    0.2116, 97.5%: 0.2128, efficiency: 0.2506}
