# The model of Tim Salimans' winning entry.
method: bayesian

bayesian:
  model: salimans
  training:
    start: salimans-start
    mass_ratios: false
    fit:
      - main.mass.low
      - main.mass.high
      - main.size.value
      - faint.mass.value
      - faint.size.value
      - shapes.sigma
