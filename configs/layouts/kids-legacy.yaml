title: KiDS-Legacy
source: dsigma 1.2
marks: [RAJ2000, DECJ2000, TOMOBIN]
columns: {ra: RAJ2000, dec: DECJ2000, e1: e1, e2: e2, weight: weight, bin: TOMOBIN}
first_bin: 1
sign_confirmed: true
lacks: multiplicative bias
