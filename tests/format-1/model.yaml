format: 1
method: bayesian
values:
  families:
    isothermal: {share: 0.522293, strength: 262.654, strength_power: 0.685944, radius: 1.0, 
        radius_power: 0.0}
    nfw: {share: 0.477707, strength: 199.884, strength_power: 0.653844, radius: 1468.26, 
        radius_power: 0.399077}
  main:
    mass: {kind: uniform, low: 0.135321, high: 1.1}
    size: {kind: fixed, value: 1.0}
    ellipticity: 0.0658697
  shapes: {likelihood: source, sigma: 0.212435, spread: 0.221383, outliers: 0.000315393, hole_edge: 
      1.08594, hole_blur: 0.232483, leak: 0.0283004, tails: 30.0}
  faint:
    mass: {kind: uniform, low: 0.00943839, high: 0.10853}
    size: {kind: fixed, value: 1.0}
    ellipticity: 0.0
training: {}
summary: []
