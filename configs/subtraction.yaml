# The best that subtraction can do. The other keys are as in bayesian.yaml.
method: subtraction

subtraction:
  model: subtraction    # a model file, or the name of one in configs/models
  rounds: 5
  scale: pixels         # spacing, as for catalogues, uses NFW matched filters and none of the keys below
  cells: 35             # along each side of the search grid
  filter: weighted      # by 1 / sqrt(r² + core²); plain is the mean over all galaxies
  main_cores: [200, 100, 350, 600]  # px: the first finds the main halo, the best is subtracted
  faint_core: 120
  refine: true          # place peaks between the grid's points
  refit: true           # fit each halo again with the others removed
  hedge: true           # answer between a faint halo's peaks, by their odds
  edge: 0.0             # reject peaks within this share of the field's side from its edge
  counting: neighbours  # or ratio, or significance
  reserves: true        # when counting, keep places for the halos not counted, to fill a submission
  count_prior: true     # weigh counts by the prior (a third each), not as in the training skies
  training:
    start: subtraction-start
    fit: [fraction, faint_strength, thresholds, neighbours]
