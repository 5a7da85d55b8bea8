format: 2
versions: {darkworlds: 0.2.0, python: 3.11.7, numpy: 2.4.6, numba: 0.68.1, emcee: 3.1.6}
config:
  method: bayesian
  seed: 1
  jobs: 1
  counts: null
  count_odds: 1.0
  max_training_skies: 1000
  input: {field: 4200.0, columns: null, where: null, shape: shear, flip_e1: false, flip_e2: false, 
      check_signs: true}
  cosmology: {z_lens: null, z_source: null, hubble: 70.0, matter: 0.3}
  bayesian:
    model: bayesian
    effort: quick
    sampler: {ensembles: 4, walkers: 3, search_stages: 3, search_sweeps: 4, sweeps: 4, warmup_stages: 
        3, warmup_steps: 2, steps: 15, max_steps: 40, min_ess: 50.0, max_rhat: 1.1, counting_factor: 
        4, kept_draws: 600, evidence: false, moves: compiled}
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
    scale: pixels
model:
  families:
    isothermal: {share: 0.530122, strength: 262.48, strength_power: 0.686127, radius: 1.0, 
        radius_power: 0.0}
    nfw: {share: 0.469878, strength: 200.673, strength_power: 0.656635, radius: 1480.17, 
        radius_power: 0.395045}
  main:
    mass: {kind: uniform, low: 0.126789, high: 1.1}
    size: {kind: fixed, value: 1.0}
    ellipticity: 0.0654427
  shapes: {likelihood: source, sigma: 0.21242, spread: 0.222337, outliers: 0.000348828, hole_edge: 
      1.08695, hole_blur: 0.227711, leak: 0.0283955, tails: 30.0}
  faint:
    mass: {kind: uniform, low: 0.00950952, high: 0.108936}
    size: {kind: fixed, value: 1.0}
    ellipticity: 0.0
