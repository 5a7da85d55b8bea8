# A blind search of a real shear catalogue.
method: bayesian
counts: [0, 1, 2, 3, 4, 5]
count_odds: 0.2

bayesian:
  model: cluster
  sampler:
    search_stages: 5
    search_sweeps: 20
    sweeps: 6
    warmup_steps: 15
    steps: 100
    max_steps: 400
    counting_factor: 1
  training:
    scheme: none
