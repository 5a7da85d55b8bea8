title: Euclid
source: one public calibration script
columns:
  e1: she_lensmc_e1_corrected
  e2: she_lensmc_e2_corrected
  weight: she_lensmc_weight
  z: phz_mode_1
flip: [e1]
sign_confirmed: false
