format: 1
method: bayesian
values:
  families:
    flat-core: {share: 1.0, strength: 1.0, strength_power: 1.0, radius: 1.0, radius_power: 0.0}
  main:
    mass: {kind: log-normal, mean: 4.377415103517512, sd: 0.7472533215224297}
    size: {kind: reciprocal-normal, mean: 0.004366047391185545, sd: 0.00011492696028409724}
    ellipticity: 0.0
  shapes: {likelihood: linear, sigma: 0.21221366692372667, spread: 0.0, outliers: 0.0, hole_edge: 
      1.0, hole_blur: 0.001, leak: 0.0, tails: 30.0}
  faint:
    mass: {kind: log-normal, mean: 1.578470779109299, sd: 2.2453665563430523}
    size: {kind: reciprocal-normal, mean: 0.05791977217328924, sd: 0.02400455075541817}
    ellipticity: 0.0
training: {skies: 240, acceptance: 0.43734335839599}
summary:
- {parameter: rmax, mean: 0.004366, sd: 0.000115, mcse: 1.315e-05, median: 0.004368, 2.5%: 0.004159, 
    97.5%: 0.004611, efficiency: 0.1439}
- {parameter: lm, mean: 4.377, sd: 0.03088, mcse: 0.007226, median: 4.379, 2.5%: 4.3, 97.5%: 4.427, 
    efficiency: 0.03432}
- {parameter: rmax_faint, mean: 0.05792, sd: 0.02403, mcse: 0.004116, median: 0.05512, 2.5%: 0.02621,
  97.5%: 0.09823, efficiency: 0.06407}
- {parameter: lm_faint, mean: 1.578, sd: 0.09776, mcse: 0.01602, median: 1.576, 2.5%: 1.4, 97.5%: 
    1.793, efficiency: 0.07002}
- {parameter: sig2, mean: 0.04503, sd: 0.0001319, mcse: 1.244e-05, median: 0.04503, 2.5%: 0.0448, 
    97.5%: 0.04527, efficiency: 0.2112}
