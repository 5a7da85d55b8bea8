# The default method. Every other config starts from these values.
# The comment above each key explains it, and docs/config.md is generated from these comments.

# The method that finds the halos, or your own as `mine.py:Name`. Each has a section of settings.
method: bayesian
# The seed of the random numbers.
seed: 1
# The number of worker processes. With null, there is one for each core.
jobs: null
# The numbers of halos that a sky may have when its count is not given. With null they are 1 to 3,
# and also 0 if the model has `blank` skies.
counts: null
# The prior odds of each further halo. A value below 1 favours fewer halos.
count_odds: 1.0
# Training takes a random sample of at most this many skies.
max_training_skies: 1000
# Changes single values of the Bayesian model, as in `{physical: {concentration: 4}}`.
priors: {}

# These keys say how to read a sky.
input:
  # The side of a competition sky, in pixels. With auto it is the area that the galaxies cover.
  field: 4200
  # A survey's layout, or none. With null it is recognised from the file.
  layout: null
  # Whether a layout's signs apply. A flip that is true replaces them.
  layout_signs: true
  # Names a catalogue's columns, as in `ra,dec,e1,e2` or `e1=NAME,e2=NAME`.
  columns: null
  # Keeps only the rows that pass these comparisons, as in `mag > 22.5 and flag == 0`.
  where: null
  # The unit of RA and Dec, if the file does not state it.
  units: null
  # The number, or the one or two columns, by whose mean the shapes are divided.
  response: null
  # What e1 and e2 measure.
  shape: shear
  # Reverses the sign of e1.
  flip_e1: false
  # Reverses the sign of e2.
  flip_e2: false
  # Turns every shape by this many degrees from +x towards +y, after the flips.
  turn: 0.0
  # Stops the command if the shapes' signs or axes look wrong.
  check_signs: true

# These keys turn a catalogue's shear into masses.
cosmology:
  # The redshift of the clusters.
  z_lens: null
  # The effective redshift of the galaxies, or the name of a file with their n(z).
  z_source: null
  # The Hubble constant, in km/s/Mpc. It sets the units of every mass and length.
  hubble: 70.0
  # The share of the universe's density that is matter today.
  matter: 0.3
  # How clumpy matter is today. A higher value means more clusters and more cosmic shear.
  sigma8: 0.81
  # Multiplies the amplitude of the cosmic shear that the errors allow for. 0 leaves it out.
  cosmic_shear: 1.0

# These keys apply to the known clusters that `--centre` and `--targets` give.
targets:
  # Galaxies nearer to the centre than this many Mpc are not fitted.
  rmin: 0.0
  # Galaxies farther from the centre than this many Mpc are not fitted.
  rmax: 5.0
  # How well a right centre is known along each axis, in arcseconds. 0 holds every centre fixed.
  centre_error: 10.0
  # The share of centres that are wrong.
  wrong_share: 0.25
  # How far a wrong centre is off along each axis, as a standard deviation in Mpc for H₀ = 70.
  wrong_offset: 0.3
  # Each target is fitted together with at most this many others nearby.
  neighbours: 3
  # The prior on a target's mass. Use mass-function for a survey's candidates. With null it is
  # broad, but a list that has a column `probability` is refused.
  prior: null
  # Corrects for a cluster's own galaxies, also in a search of a pointed field.
  members: true

# These keys apply to a catalogue's maps.
maps:
  # The side of a pixel, in arcseconds. With null it is one or two spacings between galaxies.
  resolution: null
  # The standard deviation of the Gaussian that smooths the convergence, in arcseconds.
  # With null it is three spacings between galaxies.
  smoothing: null

# These keys apply to wide fields.
survey:
  # Whether a catalogue is searched as a survey or as one pointed field.
  mode: auto
  # The side of the tiles into which a survey is cut, in degrees.
  tile: 2.0
  # A candidate's probability is that of a halo with at least this M200, in solar masses.
  mass: 1.0e+14
  # That halo must lie within this many arcminutes of the candidate.
  radius: 2.0
  # Candidates are listed down to this probability.
  least_probability: 0.1
  # `infer` fits the candidates above this probability with the sampler.
  sampled_probability: 0.9

# These keys apply to the Bayesian method, which `infer` runs.
bayesian:
  # A model file, or the name of one in configs/models.
  model: bayesian
  # How long to sample. It scales the sampler's settings.
  effort: standard
  # These keys control the sampler. Most users need only `bayesian.effort`.
  sampler:
    # The compiled moves are darkworlds' own, and the other two are emcee's.
    moves: compiled
    # The number of independent groups of walkers. R-hat compares them.
    ensembles: 4
    # The number of walkers in each group.
    walkers: 1
    # The number of stages in the first search for each halo.
    search_stages: 3
    # The number of sweeps in each of those stages. In one sweep, a walker tries every move.
    search_sweeps: 5
    # The number of sweeps between one draw and the next.
    sweeps: 2
    # The number of warm-up stages, in which the moves are tuned.
    warmup_stages: 3
    # Each walker's draws in each warm-up stage.
    warmup_steps: 18
    # Each walker's draws before convergence is first checked.
    steps: 80
    # Sampling stops at this many draws of each walker.
    max_steps: 6000
    # Sampling stops once the effective sample size reaches this and R-hat is low enough.
    min_ess: 100
    # The R-hat that is low enough.
    max_rhat: 1.05
    # Multiplies `steps` and `min_ess` when the count is inferred.
    counting_factor: 5
    # Multiplies `min_ess` for a known cluster that is clearly detected.
    target_factor: 5
    # About this many draws, at most, are saved for each sky.
    kept_draws: 600
    # Also computes the log marginal likelihood, which compares models. It needs a given count.
    evidence: false
  # These keys control how a Bayesian model is learnt from labelled skies.
  training:
    # With population, all skies are fitted together. With stage-one, training is that of the
    # two-stage model. With none, the model cannot be trained.
    scheme: population
    # The model from which training starts.
    start: bayesian-start
    # Uses the ratios of the halos' masses, which follow from the truth's centre of mass.
    mass_ratios: true
    # The number of chains. Each runs on a core of its own.
    chains: 2
    # The number of steps in each chain. Up to twenty times as many are taken, until R-hat is 1.05.
    steps: 120
    # The model's values that are fitted. With `mass_ratios`, `main.mass.high` stays fixed as the
    # unit of mass.
    fit:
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

# These keys apply to [your own method](tutorial-method.md), chosen as `method: mine.py:Name`.
own:
  # A model file for it. With null, its model has its defaults.
  model: null
  # Its settings, under the names that its `settings_type` declares.
  settings: {}
  # Where its class is. darkworlds fills this in from `method`.
  code: ""
  # A hash of that code, so that a run notices an edit. darkworlds fills this in too.
  digest: ""
