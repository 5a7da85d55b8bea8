title: Rubin's metadetection
source: lsst/drp_tasks, and TXPipe
marks: [metaStep]
columns: {e1: gauss_g1, e2: gauss_g2, shear_type: metaStep}
sign_confirmed: false
