format: 3
versions: {darkworlds: 0.3.0, python: 3.11.7, numpy: 2.4.6, numba: 0.68.1, emcee: 3.1.6}
config:
  method: bayesian
  seed: 1
  jobs: 1
  counts: [0, 1, 2, 3, 4, 5]
  count_odds: 0.4
  max_training_skies: 1000
  input: {field: 4200.0, columns: null, where: null, shape: shear, flip_e1: false, flip_e2: false, 
      check_signs: true, turn: 0.0, units: null, response: null, layout: null, layout_signs: true}
  cosmology: {z_lens: null, z_source: null, hubble: 70.0, matter: 0.3, cosmic_shear: 1.0, sigma8: 
      0.81}
  targets: {rmin: 0.0, rmax: 5.0, centre_error: 10.0, wrong_share: 0.25, wrong_offset: 0.3, 
      neighbours: 3, prior: null, members: true}
  maps: {resolution: 40.0, smoothing: null}
  survey: {mode: auto, tile: 2.0, mass: 100000000000000.0, radius: 2.0, least_probability: 0.1, 
      sampled_probability: 0.9}
  priors: {}
  bayesian:
    model: cluster
    effort: standard
    sampler: {ensembles: 4, walkers: 1, search_stages: 4, search_sweeps: 10, sweeps: 3, 
        warmup_stages: 3, warmup_steps: 15, steps: 100, max_steps: 4000, min_ess: 100.0, max_rhat: 
        1.05, counting_factor: 1, kept_draws: 100, evidence: false, moves: compiled, target_factor: 
        5}
    training:
      scheme: none
      start: bayesian-start
      fit: [families.isothermal.share, families.isothermal.strength, 
          families.isothermal.strength_power, families.nfw.strength, families.nfw.strength_power, 
          families.nfw.radius, families.nfw.radius_power, main.mass.low, main.mass.high, 
          main.ellipticity, faint.mass.low, faint.mass.high, shapes.sigma, shapes.spread, 
          shapes.outliers, shapes.hole_edge, shapes.leak]
      mass_ratios: true
      steps: 120
      chains: 2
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
    reserves: true
model:
  families:
    nfw: {share: 1.0, strength: 1.0, strength_power: 1.0, radius: 11.0, radius_power: 0.5}
  main:
    mass: {kind: uniform, low: 0.001, high: 40.0}
    size: {kind: log-normal, mean: 0.0, sd: 1.1}
    ellipticity: 0.1
  shapes: {likelihood: measured, sigma: 1.0, spread: 0.0, outliers: 0.0, hole_edge: 1.0, hole_blur: 
      0.001, leak: 0.0, refit_sigma: false}
  faint: null
  comparable: 0.0
  blank: 0.0
  physical:
    mass: {kind: power-law, low: 0.001, high: 60.0, power: 0.8}
    concentration: {kind: log-normal, mean: 1.53, sd: 0.4}
    mass_power: -0.085
    redshift_power: -0.45
