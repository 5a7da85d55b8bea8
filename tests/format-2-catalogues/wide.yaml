# For real shear catalogues: search a field, or weigh known clusters.
method: bayesian
counts: [0, 1, 2, 3, 4, 5]
count_odds: 0.4

bayesian:
  model: cluster
  sampler:
    search_stages: 4
    search_sweeps: 10
    sweeps: 3
    warmup_steps: 15
    steps: 100
    counting_factor: 1
    kept_draws: 100
  training:
    scheme: none

maps:
  resolution: 40

survey:
  mode: survey
  tile: 4.0
