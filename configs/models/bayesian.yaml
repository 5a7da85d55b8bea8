format: 1
method: bayesian
values:
  families:
    isothermal: {share: 0.5647764327665822, strength: 259.020369988525, strength_power: 
        0.6871995399122884, radius: 1.0, radius_power: 0.0}
    nfw: {share: 0.5, strength: 197.2057807913455, strength_power: 0.6562142000105893, radius: 
        1453.7358799351618, radius_power: 0.3777290557392202}
  main:
    mass: {kind: uniform, low: 0.1259989310976155, high: 1.1}
    size: {kind: fixed, value: 1.0}
    ellipticity: 0.06448394518550084
  shapes: {likelihood: source, sigma: 0.21237920252142584, spread: 0.22099255907732876, outliers: 
      0.000321965812723609, hole_edge: 1.087240937774705, hole_blur: 0.23509133703567803, leak: 
      0.026766965936894566, tails: 30.0}
  faint:
    mass: {kind: uniform, low: 0.009768601860399576, high: 0.11714290507197925}
    size: {kind: fixed, value: 1.0}
    ellipticity: 0.0
training: {skies: 240, acceptance: 0.4276418532014576, rhat: 2.7401757580151513}
summary:
- {parameter: families.isothermal.share, mean: 0.5659, sd: 0.07636, mcse: 0.005088, median: 0.5648, 
    2.5%: 0.437, 97.5%: 0.7319, efficiency: 0.2503}
- {parameter: families.isothermal.strength, mean: 258.7, sd: 4.359, mcse: 1.534, median: 259.0, 2.5%: 
    248.4, 97.5%: 265.8, efficiency: 0.008979}
- {parameter: families.isothermal.strength_power, mean: 0.6882, sd: 0.009736, mcse: 0.001576, median: 
    0.6872, 2.5%: 0.6692, 97.5%: 0.7098, efficiency: 0.04238}
- {parameter: families.nfw.strength, mean: 197.3, sd: 7.476, mcse: 3.6, median: 197.2, 2.5%: 184.5, 
    97.5%: 211.7, efficiency: 0.004793}
- {parameter: families.nfw.strength_power, mean: 0.6544, sd: 0.02749, mcse: 0.005941, median: 0.6562,
  2.5%: 0.5979, 97.5%: 0.7021, efficiency: 0.02379}
- {parameter: families.nfw.radius, mean: 1457.0, sd: 80.51, mcse: 31.9, median: 1454.0, 2.5%: 1326.0,
  97.5%: 1618.0, efficiency: 0.007077}
- {parameter: families.nfw.radius_power, mean: 0.3788, sd: 0.05562, mcse: 0.01154, median: 0.3777, 
    2.5%: 0.2613, 97.5%: 0.4838, efficiency: 0.0258}
- {parameter: main.mass.low, mean: 0.1275, sd: 0.01121, mcse: 0.003328, median: 0.126, 2.5%: 0.1086, 
    97.5%: 0.15, efficiency: 0.0126}
- {parameter: main.ellipticity, mean: 0.06465, sd: 0.004378, mcse: 0.0006549, median: 0.06448, 2.5%: 
    0.05626, 97.5%: 0.07325, efficiency: 0.04967}
- {parameter: faint.mass.low, mean: 0.009707, sd: 0.0009547, mcse: 0.0002967, median: 0.009769, 2.5%: 
    0.007515, 97.5%: 0.01115, efficiency: 0.01151}
- {parameter: faint.mass.high, mean: 0.116, sd: 0.004356, mcse: 0.002652, median: 0.1171, 2.5%: 
    0.1102, 97.5%: 0.1248, efficiency: 0.002996}
- {parameter: shapes.sigma, mean: 0.2124, sd: 0.0002942, mcse: 2.299e-05, median: 0.2124, 2.5%: 
    0.2118, 97.5%: 0.213, efficiency: 0.1819}
- {parameter: shapes.spread, mean: 0.2216, sd: 0.01119, mcse: 0.001208, median: 0.221, 2.5%: 0.1994, 
    97.5%: 0.2442, efficiency: 0.09529}
- {parameter: shapes.outliers, mean: 0.0003389, sd: 0.0001563, mcse: 1.26e-05, median: 0.000322, 
    2.5%: 7.482e-05, 97.5%: 0.0006897, efficiency: 0.171}
- {parameter: shapes.hole_edge, mean: 1.087, sd: 0.01857, mcse: 0.002084, median: 1.087, 2.5%: 1.052,
  97.5%: 1.123, efficiency: 0.08827}
- {parameter: shapes.hole_blur, mean: 0.2324, sd: 0.05554, mcse: 0.01054, median: 0.2351, 2.5%: 
    0.1077, 97.5%: 0.3242, efficiency: 0.03086}
- {parameter: shapes.leak, mean: 0.02772, sd: 0.009075, mcse: 0.0007926, median: 0.02677, 2.5%: 
    0.013, 97.5%: 0.04785, efficiency: 0.1456}
