title: DES Y3
source: dsigma 1.2
tables: catalog/unsheared$
marks: [R11, R22]
columns: {e1: e_1, e2: e_2, r11: R11, r22: R22, weight: weight}
sign_confirmed: true
lacks: selection and multiplicative bias. Its cuts are in another file, so make them first
