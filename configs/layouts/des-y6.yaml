title: DES Y6
source: des-science/y6kp-ggl-measurements
tables: (noshear|[12][pm])/tomo_bin_\d+$
columns: {e1: gauss_g_1, e2: gauss_g_2, weight: w}
first_bin: 0
sign_confirmed: true
lacks: multiplicative bias
