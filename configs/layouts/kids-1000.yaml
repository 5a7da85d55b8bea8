title: KiDS-1000, CFHTLenS
source: KiDS-WL, and dsigma 1.0
marks: [ALPHA_J2000, Z_B, weight]
columns: {e1: e1, e2: e2, weight: weight, z: Z_B, m: m, c2: c2}
sign_confirmed: true
lacks: multiplicative bias, unless it has a column m
