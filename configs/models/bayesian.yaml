format: 1
method: bayesian
values:
  families:
    isothermal: {share: 0.523919, strength: 262.209, strength_power: 0.684442, radius: 1.0, 
        radius_power: 0.0}
    nfw: {share: 0.476081, strength: 200.305, strength_power: 0.661253, radius: 1470.58, 
        radius_power: 0.398292}
  main:
    mass: {kind: uniform, low: 0.141606, high: 1.1}
    size: {kind: fixed, value: 1.0}
    ellipticity: 0.0649129
  shapes: {likelihood: source, sigma: 0.212424, spread: 0.219418, outliers: 0.000326346, hole_edge: 
      1.08714, hole_blur: 0.227517, leak: 0.0272186, tails: 30.0}
  faint:
    mass: {kind: uniform, low: 0.00952125, high: 0.109733}
    size: {kind: fixed, value: 1.0}
    ellipticity: 0.0
training: {skies: 240, acceptance: 0.37186578171091444, rhat: 1.4928240166256903}
summary:
- {parameter: families.isothermal.share, mean: 0.5248, sd: 0.03261, mcse: 0.002342, median: 0.5239, 
    2.5%: 0.4605, 97.5%: 0.5853, efficiency: 0.2155}
- {parameter: families.isothermal.strength, mean: 262.4, sd: 4.132, mcse: 0.7486, median: 262.2, 
    2.5%: 255.0, 97.5%: 270.7, efficiency: 0.03385}
- {parameter: families.isothermal.strength_power, mean: 0.6847, sd: 0.01052, mcse: 0.001352, median: 
    0.6844, 2.5%: 0.6656, 97.5%: 0.706, efficiency: 0.06723}
- {parameter: families.nfw.strength, mean: 200.9, sd: 7.349, mcse: 0.8714, median: 200.3, 2.5%: 
    187.9, 97.5%: 216.0, efficiency: 0.07902}
- {parameter: families.nfw.strength_power, mean: 0.6613, sd: 0.02795, mcse: 0.002469, median: 0.6613,
  2.5%: 0.6081, 97.5%: 0.7177, efficiency: 0.1424}
- {parameter: families.nfw.radius, mean: 1486.0, sd: 86.92, mcse: 10.05, median: 1471.0, 2.5%: 
    1336.0, 97.5%: 1672.0, efficiency: 0.08317}
- {parameter: families.nfw.radius_power, mean: 0.4032, sd: 0.05941, mcse: 0.006661, median: 0.3983, 
    2.5%: 0.2993, 97.5%: 0.524, efficiency: 0.08839}
- {parameter: main.mass.low, mean: 0.1399, sd: 0.01413, mcse: 0.003568, median: 0.1416, 2.5%: 0.1097,
  97.5%: 0.1642, efficiency: 0.01742}
- {parameter: main.ellipticity, mean: 0.06487, sd: 0.004388, mcse: 0.0006144, median: 0.06491, 2.5%: 
    0.05648, 97.5%: 0.07388, efficiency: 0.05667}
- {parameter: faint.mass.low, mean: 0.009276, sd: 0.000954, mcse: 0.0002043, median: 0.009521, 2.5%: 
    0.006634, 97.5%: 0.01056, efficiency: 0.02424}
- {parameter: faint.mass.high, mean: 0.1092, sd: 0.003231, mcse: 0.001162, median: 0.1097, 2.5%: 
    0.1034, 97.5%: 0.1142, efficiency: 0.008595}
- {parameter: shapes.sigma, mean: 0.2124, sd: 0.0003186, mcse: 2.503e-05, median: 0.2124, 2.5%: 
    0.2118, 97.5%: 0.213, efficiency: 0.18}
- {parameter: shapes.spread, mean: 0.2208, sd: 0.01211, mcse: 0.001134, median: 0.2194, 2.5%: 0.2005,
  97.5%: 0.2454, efficiency: 0.1269}
- {parameter: shapes.outliers, mean: 0.0003374, sd: 0.0001677, mcse: 1.077e-05, median: 0.0003263, 
    2.5%: 6.273e-05, 97.5%: 0.0007117, efficiency: 0.2692}
- {parameter: shapes.hole_edge, mean: 1.087, sd: 0.01938, mcse: 0.00264, median: 1.087, 2.5%: 1.049, 
    97.5%: 1.124, efficiency: 0.05986}
- {parameter: shapes.hole_blur, mean: 0.2236, sd: 0.05306, mcse: 0.008028, median: 0.2275, 2.5%: 
    0.1104, 97.5%: 0.3167, efficiency: 0.04854}
- {parameter: shapes.leak, mean: 0.02779, sd: 0.008614, mcse: 0.000819, median: 0.02722, 2.5%: 
    0.01364, 97.5%: 0.04621, efficiency: 0.1229}
