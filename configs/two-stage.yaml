# The published two-stage model. `train` is its supervised stage, and `infer` its unsupervised one.
method: bayesian

bayesian:
  model: two-stage
  # The chains are long, so that the means and the marginal likelihoods are precise.
  sampler:
    sweeps: 6
    steps: 600
    min_ess: 400
    max_rhat: 1.02
    counting_factor: 1
    evidence: true
  training:
    scheme: stage-one
    steps: 4000
