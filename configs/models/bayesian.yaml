format: 2
method: bayesian
values:
  families:
    isothermal: {share: 0.530819, strength: 262.694, strength_power: 0.685548, radius: 1.0, 
        radius_power: 0.0}
    nfw: {share: 0.469181, strength: 202.617, strength_power: 0.664624, radius: 1504.52, 
        radius_power: 0.405648}
  main:
    mass: {kind: uniform, low: 0.131113, high: 1.1}
    size: {kind: fixed, value: 1.0}
    ellipticity: 0.0639982
  shapes: {likelihood: source, sigma: 0.212437, spread: 0.223268, outliers: 0.000323479, hole_edge: 
      1.09011, hole_blur: 0.2, leak: 0.0282589, tails: 30.0, refit_sigma: true}
  faint:
    mass: {kind: uniform, low: 0.00954655, high: 0.108919}
    size: {kind: fixed, value: 1.0}
    ellipticity: 0.0
  comparable: 0.05
  blank: 0.05
training: {skies: 240, acceptance: 0.4666666666666667, rhat: 1.0346476566495932}
summary:
- {parameter: families.isothermal.share, mean: 0.5307, sd: 0.03364, mcse: 0.002162, median: 0.5308, 
    2.5%: 0.4671, 97.5%: 0.6032, efficiency: 0.3364}
- {parameter: families.isothermal.strength, mean: 262.8, sd: 4.16, mcse: 0.309, median: 262.7, 2.5%: 
    254.8, 97.5%: 271.7, efficiency: 0.2517}
- {parameter: families.isothermal.strength_power, mean: 0.6856, sd: 0.009237, mcse: 0.00075, median: 
    0.6855, 2.5%: 0.6684, 97.5%: 0.7055, efficiency: 0.2107}
- {parameter: families.nfw.strength, mean: 202.6, sd: 9.019, mcse: 0.9671, median: 202.6, 2.5%: 
    186.4, 97.5%: 221.0, efficiency: 0.1208}
- {parameter: families.nfw.strength_power, mean: 0.6648, sd: 0.03204, mcse: 0.002953, median: 0.6646,
  2.5%: 0.6044, 97.5%: 0.7263, efficiency: 0.1635}
- {parameter: families.nfw.radius, mean: 1511.0, sd: 112.3, mcse: 13.67, median: 1505.0, 2.5%: 
    1331.0, 97.5%: 1731.0, efficiency: 0.09371}
- {parameter: families.nfw.radius_power, mean: 0.4078, sd: 0.06142, mcse: 0.006574, median: 0.4056, 
    2.5%: 0.2894, 97.5%: 0.5246, efficiency: 0.1212}
- {parameter: main.mass.low, mean: 0.1323, sd: 0.01761, mcse: 0.002325, median: 0.1311, 2.5%: 0.1049,
  97.5%: 0.1725, efficiency: 0.07968}
- {parameter: main.ellipticity, mean: 0.06444, sd: 0.004443, mcse: 0.0003787, median: 0.064, 2.5%: 
    0.05584, 97.5%: 0.07351, efficiency: 0.1912}
- {parameter: faint.mass.low, mean: 0.009507, sd: 0.0007235, mcse: 4.959e-05, median: 0.009547, 2.5%: 
    0.007745, 97.5%: 0.01069, efficiency: 0.2956}
- {parameter: faint.mass.high, mean: 0.109, sd: 0.003142, mcse: 0.0002347, median: 0.1089, 2.5%: 
    0.1032, 97.5%: 0.1155, efficiency: 0.249}
- {parameter: shapes.sigma, mean: 0.2124, sd: 0.0003017, mcse: 1.712e-05, median: 0.2124, 2.5%: 
    0.2118, 97.5%: 0.213, efficiency: 0.4315}
- {parameter: shapes.spread, mean: 0.2227, sd: 0.01047, mcse: 0.0009081, median: 0.2233, 2.5%: 
    0.2031, 97.5%: 0.2421, efficiency: 0.1848}
- {parameter: shapes.outliers, mean: 0.0003408, sd: 0.0001518, mcse: 9.836e-06, median: 0.0003235, 
    2.5%: 8.663e-05, 97.5%: 0.0006888, efficiency: 0.3306}
- {parameter: shapes.hole_edge, mean: 1.09, sd: 0.01537, mcse: 0.00198, median: 1.09, 2.5%: 1.06, 
    97.5%: 1.117, efficiency: 0.08373}
- {parameter: shapes.leak, mean: 0.02899, sd: 0.008826, mcse: 0.0006786, median: 0.02826, 2.5%: 
    0.01492, 97.5%: 0.04704, efficiency: 0.2349}
