title: Rubin's object table
source: lsst-sitcom/comcam_clusters
# Only case tells these shapes' names from HSC Y3's, whose e2 has the other sign.
columns:
  ra: coord_ra
  dec: coord_dec
  e1:
    - i_hsmShapeRegauss_e1
    - r_hsmShapeRegauss_e1
    - z_hsmShapeRegauss_e1
    - g_hsmShapeRegauss_e1
    - y_hsmShapeRegauss_e1
    - u_hsmShapeRegauss_e1
  e2:
    - i_hsmShapeRegauss_e2
    - r_hsmShapeRegauss_e2
    - z_hsmShapeRegauss_e2
    - g_hsmShapeRegauss_e2
    - y_hsmShapeRegauss_e2
    - u_hsmShapeRegauss_e2
shape: distortion
sign_confirmed: true
lacks: multiplicative bias
