title: DES Y1
source: dsigma, and TXPipe
marks: [flags_select, R11, R22]
columns: {e1: e1, e2: e2, r11: R11, r22: R22, z: mean_z}
where: flags_select == 0
sign_confirmed: true
lacks: selection and multiplicative bias
