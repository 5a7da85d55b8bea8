# The improved subtraction method. The keys that all methods share are in bayesian.yaml.
method: subtraction

# These keys apply to the subtraction method, which `subtract` runs.
subtraction:
  # A model file, or the name of one in configs/models.
  model: subtraction
  # The number of times that a halo is found and subtracted.
  rounds: 5
  # With spacing, a sky of any size is searched as a catalogue is, and of this section only
  # `rounds` applies.
  scale: pixels
  # The number of points along each side of the grid that is searched.
  cells: 35
  # The weighted filter weighs a galaxy at distance r by 1 / sqrt(r² + core²). The plain filter
  # takes the mean over all galaxies.
  filter: weighted
  # The cores to try for the main halo, in pixels. The first finds it, and the best is subtracted.
  main_cores: [200, 100, 350, 600]
  # The core of every other halo, in pixels.
  faint_core: 120
  # Places each peak between the grid's points.
  refine: true
  # Fits each halo again, with the others removed.
  refit: true
  # Places a faint halo between its possible peaks, according to their odds.
  hedge: true
  # Rejects peaks that lie within this share of the field's side from its edge.
  edge: 0.0
  # The rule that decides how many halos there are, when the count is not given.
  counting: neighbours
  # Also places the halos that were not counted, so that a submission fills all three places.
  reserves: true
  # Weighs each count by the prior, and not by how common it was among the training skies.
  count_prior: true
  # These keys control how a subtraction model is learnt from labelled skies.
  training:
    # The model from which training starts.
    start: subtraction-start
    # The model's values that are fitted.
    fit: [fraction, faint_strength, thresholds, neighbours]
