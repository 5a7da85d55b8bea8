# The physical model, and the defaults that every other config starts from.
method: bayesian        # or subtraction, whose section is in subtraction.yaml
seed: 1
jobs: null              # worker processes; null is every core that this job may use
counts: null            # those allowed when a sky's is not given, such as [0, 1, 2]. null is 1 to 3,
                        # and 0 if the model has `blank` skies; for `subtract` on a catalogue, any
count_odds: 1.0         # the prior odds of each halo more
max_training_skies: 1000  # past this many, `train` takes a random sample

input:
  field: 4200           # the side of a competition sky, in pixels; auto is the area that it covers
  columns: null         # as --columns
  where: null           # as --where
  units: null           # as --units
  response: null        # as --response
  shape: shear          # or distortion
  flip_e1: false
  flip_e2: false
  turn: 0.0             # degrees from +x towards +y, after the flips
  check_signs: true     # stop if the shapes' signs look wrong

cosmology:              # for catalogues
  z_lens: null          # as --z-lens
  z_source: null        # as --z-source
  hubble: 70.0
  matter: 0.3
  cosmic_shear: 1.0     # scales the amplitude that the errors allow for; 0 leaves it out

targets:                # for --centre and --targets
  rmin: 0.0             # the radii to fit, in Mpc
  rmax: 5.0
  centre_error: 10.0    # how well a centre is known along each axis, in arcseconds; 0 fixes it

maps:                   # a catalogue's, in arcseconds
  resolution: null      # a pixel's side; null is one or two galaxy spacings
  smoothing: null       # the deviation of the Gaussian that smooths convergence; null is 3 spacings

survey:                 # for wide fields
  mode: auto            # survey or pointed. auto takes a mosaic as a survey, and any field over
                        # 1 degree wide that has no z_lens, centre or count
  tile: 2.0             # a tile's side, in degrees
  mass: 1.0e+14         # `probability` is that of a halo of at least this M200, in solar masses,
  radius: 2.0           # within this many arcminutes
  least_probability: 0.1    # candidates are listed down to this
  sampled_probability: 0.9  # `infer` samples those above this; 1 samples none

bayesian:
  model: bayesian       # a model file, or the name of one in configs/models
  effort: standard      # quick or thorough scale the sampler's settings
  sampler:
    moves: compiled     # ours; or emcee's own, stretch or de, which need the count to be given
    ensembles: 4        # R-hat compares them
    walkers: 1          # in each ensemble
    search_stages: 3    # for each halo that is searched for; after each, lost walkers are rescued
    search_sweeps: 5    # in each stage. In a sweep, a walker tries each move
    sweeps: 3           # between one draw and the next
    warmup_stages: 3    # before each, the proposals are fitted to the last one's draws
    warmup_steps: 12    # draws of each walker in each stage
    steps: 80           # draws of each walker before convergence is first checked
    max_steps: 4000     # a sky that has not converged by now is marked
    min_ess: 100        # sampling stops when it reaches this and max_rhat. A sky is `ok` at 100
    max_rhat: 1.05      # and 1.05, whatever these two are
    counting_factor: 3  # multiplies steps and min_ess when the count is inferred
    target_factor: 5    # multiplies them for a target
    kept_draws: 600     # saved for each sky
    evidence: false     # also give the log marginal likelihood
  training:
    scheme: population  # or stage-one, or none
    start: bayesian-start
    mass_ratios: true   # use those that the truth's reference points hold
    chains: 2           # each takes a core
    steps: 120          # of each chain; up to twenty times as many, until R-hat is 1.05
    fit:                # with mass ratios, main.mass.high keeps its value, as the unit of mass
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
      - shapes.leak
