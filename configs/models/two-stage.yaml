format: 1
method: bayesian
values:
  families:
    flat-core: {share: 1.0, strength: 1.0, strength_power: 1.0, radius: 1.0, radius_power: 0.0}
  main:
    mass: {kind: log-normal, mean: 4.367891843338817, sd: 0.7994155955181681}
    size: {kind: reciprocal-normal, mean: 0.004347531112721953, sd: 0.00010739980124110457}
    ellipticity: 0.0
  shapes: {likelihood: linear, sigma: 0.21215825082718773, spread: 0.0, outliers: 0.0, hole_edge: 
      1.0, hole_blur: 0.001, leak: 0.0, tails: 30.0}
  faint:
    mass: {kind: log-normal, mean: 1.6319452521303655, sd: 2.1713592477386108}
    size: {kind: reciprocal-normal, mean: 0.055746222863445515, sd: 0.02250478237300532}
    ellipticity: 0.0
training: {skies: 240, acceptance: 0.4392230576441103}
summary:
- {parameter: rmax, mean: 0.004348, sd: 0.0001075, mcse: 8.629e-06, median: 0.004353, 2.5%: 0.004152,
  97.5%: 0.004555, efficiency: 0.2917}
- {parameter: lm, mean: 4.368, sd: 0.03251, mcse: 0.009154, median: 4.369, 2.5%: 4.302, 97.5%: 4.424,
  efficiency: 0.0237}
- {parameter: rmax_faint, mean: 0.05575, sd: 0.02253, mcse: 0.005945, median: 0.05241, 2.5%: 0.02024,
  97.5%: 0.09703, efficiency: 0.02699}
- {parameter: lm_faint, mean: 1.632, sd: 0.09113, mcse: 0.021, median: 1.626, 2.5%: 1.477, 97.5%: 
    1.83, efficiency: 0.0354}
- {parameter: sig2, mean: 0.04501, sd: 0.0001192, mcse: 8.093e-06, median: 0.04502, 2.5%: 0.04476, 
    97.5%: 0.04526, efficiency: 0.4075}
