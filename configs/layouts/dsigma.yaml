title: Prepared by dsigma
source: dsigma 1.2
marks: [z_bin, e_1, w, m]
columns:
  e1: e_1
  e2: e_2
  weight: w
  bin: z_bin
  m: m
  m_sel: m_sel
  r11: R_11
  r22: R_22
  rms_e: e_rms
first_bin: 0
distributions: calibration
sign_confirmed: true
