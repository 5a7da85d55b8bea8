format: 1
method: subtraction
values:
  fraction: 1.1
  faint_strength: 15.78
  thresholds: [0.15, 0.15, 0.15]
  neighbours: 7
  examples:
  - - 1
    - [1.008, 0.404, 1.005, 1.033]
  - - 2
    - [1.361, 0.377, 1.445, 0.595]
  - - 3
    - [0.728, 0.616, 1.264, 1.029]
training: {skies: 3}
summary:
- {parameter: fraction, value: 1.1}
- {parameter: faint_strength, value: 15.78}
- parameter: thresholds
  value: [0.15, 0.15, 0.15]
- {parameter: neighbours, value: 7}
