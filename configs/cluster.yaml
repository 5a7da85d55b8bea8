# For real shear catalogues: search a field, or weigh known clusters.
method: bayesian
counts: [0, 1, 2, 3, 4, 5]
count_odds: 0.4

# To change a prior of models/cluster.yaml, give its key under `priors` in your own config:
#   preset: cluster
#   priors:
#     physical: {concentration: 4, mass: {high: 100}}

bayesian:
  model: cluster
  sampler:
    search_stages: 4
    search_sweeps: 10
    sweeps: 3
    warmup_steps: 15
    steps: 100
    max_steps: 4000
    counting_factor: 1
    kept_draws: 4000
  training:
    scheme: none
