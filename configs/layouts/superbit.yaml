title: SuperBIT
source: superbit-lensing, and SMPy
# These shapes have already been divided by r11 and r22.
columns: {e1: g1_Rinv, e2: g2_Rinv, r11: none, r22: none}
sign_confirmed: false
