format: 1
versions: {darkworlds: 0.1.0, python: 3.11.7, numpy: 2.4.6, numba: 0.68.1, emcee: 3.1.6}
config:
  method: bayesian
  seed: 1
  jobs: 1
  counts: [0, 1, 2, 3, 4, 5]
  count_odds: 0.2
  max_training_skies: 1000
  input: {field: 4200.0, columns: null, where: null, shape: shear, flip_e1: false, flip_e2: false, 
      check_signs: true}
  cosmology: {z_lens: 0.3, z_source: 1.0, hubble: 70.0, matter: 0.3}
  bayesian:
    model: cluster
    effort: standard
    sampler: {ensembles: 4, walkers: 3, search_stages: 5, search_sweeps: 12, sweeps: 6, 
        warmup_stages: 3, warmup_steps: 10, steps: 50, max_steps: 100, min_ess: 100.0, max_rhat: 1.1,
      counting_factor: 1, kept_draws: 100, evidence: false}
    training:
      scheme: none
      start: bayesian-start
      fit: [families.isothermal.share, families.isothermal.strength, 
          families.isothermal.strength_power, families.nfw.strength, families.nfw.strength_power, 
          families.nfw.radius, families.nfw.radius_power, main.mass.low, main.mass.high, 
          main.ellipticity, faint.mass.low, faint.mass.high, shapes.sigma, shapes.spread, 
          shapes.outliers, shapes.hole_edge, shapes.hole_blur, shapes.leak]
      mass_ratios: true
      steps: 450
  subtraction:
    model: subtraction
    rounds: 5
    cells: 35
    filter: weighted
    main_cores: [200.0, 100.0, 350.0, 600.0]
    faint_core: 120.0
    refine: true
    refit: true
    hedge: true
    edge: 0.0
    counting: neighbours
    count_prior: true
    training:
      start: subtraction-start
      fit: [fraction, faint_strength, thresholds, neighbours]
model:
  families:
    nfw: {share: 1.0, strength: 1.0, strength_power: 1.0, radius: 1.0, radius_power: 1.0}
  main:
    mass: {kind: log-uniform, low: 0.7, high: 40.0}
    size: {kind: log-uniform, low: 1.2, high: 25.0}
    ellipticity: 0.0
  shapes: {likelihood: measured, sigma: 1.0, spread: 0.0, outliers: 0.0, hole_edge: 1.0, hole_blur: 
      0.001, leak: 0.0, tails: 30.0}
  faint: null
