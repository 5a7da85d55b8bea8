# Where training starts: subtract all of each halo, and ask seven neighbours, as the authors did.
format: 1
method: subtraction
values: {fraction: 1.0, faint_strength: 20.0, thresholds: [0.15], neighbours: 7}
