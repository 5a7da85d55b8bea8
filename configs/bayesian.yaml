# The physical model, and the defaults that every other config starts from.
method: bayesian        # or subtraction, whose section is in subtraction.yaml
seed: 1
jobs: null              # worker processes; null is every core that this job may use
counts: null            # those allowed when a sky's is not given, such as [0, 1, 2]. null is
                        # [1, 2, 3], or for `subtract` on a catalogue any from 0
count_odds: 1.0         # the prior odds of each halo more
max_training_skies: 1000  # past this many, `train` takes a random sample

input:
  field: 4200           # the side of a competition sky, in pixels
  columns: null         # as --columns
  where: null           # as --where
  shape: shear          # or distortion
  flip_e1: false
  flip_e2: false
  check_signs: true     # stop if a catalogue's signs look wrong

cosmology:              # for catalogues: both redshifts together give masses
  z_lens: null
  z_source: null
  hubble: 70.0
  matter: 0.3

bayesian:
  model: bayesian       # a model file, or the name of one in configs/models
  effort: standard      # quick or thorough scale the sampler's settings
  sampler:
    moves: compiled     # ours; or emcee's own, stretch or de, which need the count to be given
    ensembles: 4        # independent of each other, for R-hat
    walkers: 3          # in each ensemble
    search_stages: 3    # after each, lost walkers are moved to their ensemble's best
    search_sweeps: 4    # in a sweep, a walker tries each move
    sweeps: 4           # in each emcee step
    warmup_stages: 3    # before each, the proposals are fitted to the draws so far
    warmup_steps: 2
    steps: 15           # before convergence is first checked
    max_steps: 40       # a sky that has not converged by now is marked
    min_ess: 50
    max_rhat: 1.1
    counting_factor: 4  # multiplies steps, max_steps and min_ess when the count is inferred
    kept_draws: 600     # saved for each sky
    evidence: false     # also give the log marginal likelihood
  training:
    scheme: population  # or stage-one, or none
    start: bayesian-start
    mass_ratios: true   # use those that the truth's reference points hold
    steps: 450
    fit:                # with mass ratios, main.mass.high keeps its value and fixes the scale
      - families.isothermal.share
      - families.isothermal.strength
      - families.isothermal.strength_power
      - families.nfw.strength
      - families.nfw.strength_power
      - families.nfw.radius
      - families.nfw.radius_power
      - main.mass.low
      - main.mass.high
      - main.ellipticity
      - faint.mass.low
      - faint.mass.high
      - shapes.sigma
      - shapes.spread
      - shapes.outliers
      - shapes.hole_edge
      - shapes.hole_blur
      - shapes.leak
