# "Better subtraction" exactly as its authors ran it.
method: subtraction

subtraction:
  model: subtraction-original
  cells: 60
  filter: plain
  refine: false
  refit: false
  hedge: false
  counting: ratio
  reserves: false
  count_prior: false
  training:
    fit: [thresholds]
