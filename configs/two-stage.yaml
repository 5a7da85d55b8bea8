# The published two-stage model: `train` is the supervised stage, and `infer` the unsupervised.
method: bayesian

bayesian:
  model: two-stage
  sampler:              # long enough for means and marginal likelihoods worth quoting
    sweeps: 6
    steps: 600
    min_ess: 400
    max_rhat: 1.02
    counting_factor: 1
    evidence: true
  training:
    scheme: stage-one
    steps: 4000
