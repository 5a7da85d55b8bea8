# A blind search of a real shear catalogue.
method: bayesian
counts: [0, 1, 2, 3, 4, 5]
count_odds: 0.2

bayesian:
  model: cluster
  sampler:
    search_stages: 5
    search_sweeps: 12
    sweeps: 6
    warmup_steps: 10
    steps: 50
    max_steps: 100
    min_ess: 100
    counting_factor: 1
  training:
    scheme: none
