title: HSC Y1
source: dsigma 1.0, and CLMM's pull request 629
columns:
  ra: ira
  dec: idec
  e1: ishape_hsm_regauss_e1
  e2: ishape_hsm_regauss_e2
  weight: ishape_hsm_regauss_derived_shape_weight
  rms_e: ishape_hsm_regauss_derived_rms_e
  m: ishape_hsm_regauss_derived_shear_bias_m
  c1: ishape_hsm_regauss_derived_shear_bias_c1
  c2: ishape_hsm_regauss_derived_shear_bias_c2
shape: distortion
flip: [e2]
sign_confirmed: true
lacks: selection
