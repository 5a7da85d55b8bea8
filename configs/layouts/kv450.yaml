title: KV450
source: dsigma 1.0
columns: {e1: bias_corrected_e1, e2: bias_corrected_e2, weight: weight, z: Z_B}
sign_confirmed: true
lacks: multiplicative bias
