format: 1
method: bayesian
values:
  families:
    isothermal: {share: 0.530122, strength: 262.48, strength_power: 0.686127, radius: 1.0, 
        radius_power: 0.0}
    nfw: {share: 0.469878, strength: 200.673, strength_power: 0.656635, radius: 1480.17, 
        radius_power: 0.395045}
  main:
    mass: {kind: uniform, low: 0.126789, high: 1.1}
    size: {kind: fixed, value: 1.0}
    ellipticity: 0.0654427
  shapes: {likelihood: source, sigma: 0.21242, spread: 0.222337, outliers: 0.000348828, hole_edge: 
      1.08695, hole_blur: 0.227711, leak: 0.0283955, tails: 30.0}
  faint:
    mass: {kind: uniform, low: 0.00950952, high: 0.108936}
    size: {kind: fixed, value: 1.0}
    ellipticity: 0.0
training: {}
summary: []
