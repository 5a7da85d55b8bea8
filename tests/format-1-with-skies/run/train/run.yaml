format: 1
versions: {darkworlds: 0.1.0, python: 3.11.7, numpy: 2.4.6, numba: 0.68.1, emcee: 3.1.6}
config:
  method: subtraction
  seed: 1
  jobs: 1
  counts: [1, 2, 3]
  count_odds: 1.0
  max_training_skies: 1000
  input: {field: 4200.0, columns: null, where: null, shape: shear, flip_e1: false, flip_e2: false, 
      check_signs: true}
  cosmology: {z_lens: null, z_source: null, hubble: 70.0, matter: 0.3}
  bayesian:
    model: bayesian
    effort: standard
    sampler: {ensembles: 4, walkers: 3, search_stages: 3, search_sweeps: 4, sweeps: 4, warmup_stages: 
        3, warmup_steps: 2, steps: 15, max_steps: 40, min_ess: 50.0, max_rhat: 1.1, counting_factor: 
        4, kept_draws: 600, evidence: false}
    training:
      scheme: population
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
  fraction: 1.1
  faint_strength: 15.78
  thresholds: [0.15, 0.15, 0.15]
  neighbours: 7
  examples:
  - - 1
    - [1.008, 0.404, 1.005, 1.033]
  - - 2
    - [1.361, 0.377, 1.445, 0.595]
  - - 3
    - [0.728, 0.616, 1.264, 1.029]
