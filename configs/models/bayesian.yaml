format: 1
method: bayesian
values:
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
training: {skies: 240, acceptance: 0.32503687315634217, rhat: 1.1415685734885372}
summary:
- {parameter: families.isothermal.share, mean: 0.5222, sd: 0.03217, mcse: 0.002479, median: 0.5223, 
    2.5%: 0.4589, 97.5%: 0.5867, efficiency: 0.1872}
- {parameter: families.isothermal.strength, mean: 263.0, sd: 3.845, mcse: 0.4438, median: 262.7, 
    2.5%: 255.9, 97.5%: 271.3, efficiency: 0.08341}
- {parameter: families.isothermal.strength_power, mean: 0.6856, sd: 0.01047, mcse: 0.0013, median: 
    0.6859, 2.5%: 0.6652, 97.5%: 0.7062, efficiency: 0.07201}
- {parameter: families.nfw.strength, mean: 199.9, sd: 7.689, mcse: 0.8449, median: 199.9, 2.5%: 
    185.1, 97.5%: 215.5, efficiency: 0.09202}
- {parameter: families.nfw.strength_power, mean: 0.6545, sd: 0.02899, mcse: 0.002899, median: 0.6538,
  2.5%: 0.6037, 97.5%: 0.7137, efficiency: 0.1111}
- {parameter: families.nfw.radius, mean: 1477.0, sd: 90.75, mcse: 9.111, median: 1468.0, 2.5%: 
    1298.0, 97.5%: 1660.0, efficiency: 0.1102}
- {parameter: families.nfw.radius_power, mean: 0.3985, sd: 0.05509, mcse: 0.005746, median: 0.3991, 
    2.5%: 0.2961, 97.5%: 0.5078, efficiency: 0.1021}
- {parameter: main.mass.low, mean: 0.1368, sd: 0.01679, mcse: 0.00381, median: 0.1353, 2.5%: 0.1083, 
    97.5%: 0.1718, efficiency: 0.02158}
- {parameter: main.ellipticity, mean: 0.06597, sd: 0.004193, mcse: 0.0006014, median: 0.06587, 2.5%: 
    0.05821, 97.5%: 0.07517, efficiency: 0.05402}
- {parameter: faint.mass.low, mean: 0.009358, sd: 0.0007856, mcse: 0.0001043, median: 0.009438, 2.5%: 
    0.007602, 97.5%: 0.01076, efficiency: 0.06298}
- {parameter: faint.mass.high, mean: 0.109, sd: 0.003388, mcse: 0.0005205, median: 0.1085, 2.5%: 
    0.1031, 97.5%: 0.117, efficiency: 0.04709}
- {parameter: shapes.sigma, mean: 0.2124, sd: 0.0003012, mcse: 1.982e-05, median: 0.2124, 2.5%: 
    0.2118, 97.5%: 0.213, efficiency: 0.2565}
- {parameter: shapes.spread, mean: 0.2222, sd: 0.01145, mcse: 0.0008816, median: 0.2214, 2.5%: 
    0.1998, 97.5%: 0.2435, efficiency: 0.1873}
- {parameter: shapes.outliers, mean: 0.000334, sd: 0.000155, mcse: 8.833e-06, median: 0.0003154, 
    2.5%: 9.403e-05, 97.5%: 0.0006591, efficiency: 0.3421}
- {parameter: shapes.hole_edge, mean: 1.087, sd: 0.01701, mcse: 0.001415, median: 1.086, 2.5%: 1.054,
  97.5%: 1.121, efficiency: 0.1604}
- {parameter: shapes.hole_blur, mean: 0.2278, sd: 0.04893, mcse: 0.007505, median: 0.2325, 2.5%: 
    0.1347, 97.5%: 0.3064, efficiency: 0.04724}
- {parameter: shapes.leak, mean: 0.02804, sd: 0.008145, mcse: 0.0005291, median: 0.0283, 2.5%: 
    0.01424, 97.5%: 0.04517, efficiency: 0.2632}
