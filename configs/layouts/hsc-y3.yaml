title: HSC Y3
source: dsigma 1.2
columns:
  ra: i_ra
  dec: i_dec
  e1: i_hsmshaperegauss_e1
  e2: i_hsmshaperegauss_e2
  weight: i_hsmshaperegauss_derived_weight
  rms_e: i_hsmshaperegauss_derived_rms_e
  m: i_hsmshaperegauss_derived_shear_bias_m
  c1: i_hsmshaperegauss_derived_shear_bias_c1
  c2: i_hsmshaperegauss_derived_shear_bias_c2
  bin: hsc_y3_zbin
first_bin: 1
where: b_mode_mask == 1
shape: distortion
flip: [e2]
sign_confirmed: true
lacks: selection
