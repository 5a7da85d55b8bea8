title: DECADE
source: dsigma 1.2
# The sheared copies, such as MCAL_G_1_1P, are found from these names.
columns:
  e1: MCAL_G_1_NOSHEAR
  e2: MCAL_G_2_NOSHEAR
  weight: MCAL_W_NOSHEAR
  bin: MCAL_SEL_NOSHEAR
first_bin: 1
sign_confirmed: true
lacks: selection and multiplicative bias
