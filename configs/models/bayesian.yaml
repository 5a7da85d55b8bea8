format: 1
method: bayesian
values:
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
      1.08695, hole_blur: 0.227711, leak: 0.0283955, tails: 30.0, refit_sigma: true}
  faint:
    mass: {kind: uniform, low: 0.00950952, high: 0.108936}
    size: {kind: fixed, value: 1.0}
    ellipticity: 0.0
  comparable: 0.05
  blank: 0.05
training: {skies: 240, acceptance: 0.3268805309734513, rhat: 1.0468371549645792}
summary:
- {parameter: families.isothermal.share, mean: 0.529, sd: 0.03309, mcse: 0.002062, median: 0.5301, 
    2.5%: 0.4637, 97.5%: 0.5923, efficiency: 0.2861}
- {parameter: families.isothermal.strength, mean: 262.6, sd: 3.978, mcse: 0.5281, median: 262.5, 
    2.5%: 255.1, 97.5%: 271.3, efficiency: 0.06304}
- {parameter: families.isothermal.strength_power, mean: 0.6867, sd: 0.009883, mcse: 0.001171, median: 
    0.6861, 2.5%: 0.6658, 97.5%: 0.7058, efficiency: 0.07917}
- {parameter: families.nfw.strength, mean: 200.8, sd: 7.528, mcse: 0.8431, median: 200.7, 2.5%: 
    186.5, 97.5%: 214.9, efficiency: 0.08858}
- {parameter: families.nfw.strength_power, mean: 0.6579, sd: 0.03122, mcse: 0.003372, median: 0.6566,
  2.5%: 0.5999, 97.5%: 0.72, efficiency: 0.09522}
- {parameter: families.nfw.radius, mean: 1487.0, sd: 86.8, mcse: 8.874, median: 1480.0, 2.5%: 1313.0,
  97.5%: 1647.0, efficiency: 0.1063}
- {parameter: families.nfw.radius_power, mean: 0.3956, sd: 0.05378, mcse: 0.005764, median: 0.395, 
    2.5%: 0.2951, 97.5%: 0.4925, efficiency: 0.09671}
- {parameter: main.mass.low, mean: 0.1272, sd: 0.01395, mcse: 0.001352, median: 0.1268, 2.5%: 
    0.09603, 97.5%: 0.1526, efficiency: 0.1182}
- {parameter: main.ellipticity, mean: 0.06541, sd: 0.004194, mcse: 0.0006008, median: 0.06544, 2.5%: 
    0.05777, 97.5%: 0.07333, efficiency: 0.05415}
- {parameter: faint.mass.low, mean: 0.009456, sd: 0.0007331, mcse: 0.0001056, median: 0.00951, 2.5%: 
    0.007983, 97.5%: 0.01077, efficiency: 0.05353}
- {parameter: faint.mass.high, mean: 0.109, sd: 0.003002, mcse: 0.0004163, median: 0.1089, 2.5%: 
    0.1036, 97.5%: 0.1151, efficiency: 0.05777}
- {parameter: shapes.sigma, mean: 0.2124, sd: 0.0003108, mcse: 2.044e-05, median: 0.2124, 2.5%: 
    0.2118, 97.5%: 0.213, efficiency: 0.2567}
- {parameter: shapes.spread, mean: 0.2216, sd: 0.01272, mcse: 0.0009047, median: 0.2223, 2.5%: 
    0.1946, 97.5%: 0.247, efficiency: 0.2197}
- {parameter: shapes.outliers, mean: 0.000338, sd: 0.0001512, mcse: 9.68e-06, median: 0.0003488, 
    2.5%: 9.458e-05, 97.5%: 0.0006691, efficiency: 0.2712}
- {parameter: shapes.hole_edge, mean: 1.088, sd: 0.01607, mcse: 0.001301, median: 1.087, 2.5%: 1.057,
  97.5%: 1.118, efficiency: 0.1695}
- {parameter: shapes.hole_blur, mean: 0.2254, sd: 0.05474, mcse: 0.008611, median: 0.2277, 2.5%: 
    0.1207, 97.5%: 0.3144, efficiency: 0.0449}
- {parameter: shapes.leak, mean: 0.02854, sd: 0.00823, mcse: 0.0005939, median: 0.0284, 2.5%: 
    0.01487, 97.5%: 0.04523, efficiency: 0.2133}
