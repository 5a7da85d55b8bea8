title: TXPipe
source: TXPipe's documentation
tables: shear/(ns|00|[12][pm])$
columns: {e1: g1, e2: g2, weight: weight}
# It keeps the signs of whichever catalogue it was given.
sign_confirmed: false
