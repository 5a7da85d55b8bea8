format: 1
versions: {darkworlds: 0.1.0, python: 3.11.7, numpy: 2.4.6, numba: 0.68.1, emcee: 3.1.6}
config:
  method: bayesian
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
    effort: quick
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
  families:
    isothermal: {share: 0.522293, strength: 262.654, strength_power: 0.685944, radius: 1.0, 
        radius_power: 0.0}
    nfw: {share: 0.477707, strength: 199.884, strength_power: 0.653844, radius: 1468.26, 
        radius_power: 0.399077}
  main:
    mass: {kind: uniform, low: 0.135321, high: 1.1}
    size: {kind: fixed, value: 1.0}
    ellipticity: 0.0658697
  shapes: {likelihood: source, sigma: 0.212435, spread: 0.221383, outliers: 0.000315393, hole_edge: 
      1.08594, hole_blur: 0.232483, leak: 0.0283004, tails: 30.0}
  faint:
    mass: {kind: uniform, low: 0.00943839, high: 0.10853}
    size: {kind: fixed, value: 1.0}
    ellipticity: 0.0
