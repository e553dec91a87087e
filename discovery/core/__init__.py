"""The mathematics of a hunt, with no Django.

Light enough for the web process: `items`, `rules`, `edits`, `pool`, `strategies`, `rate`, `themes` and
`measures`. For workers only, because they import scipy and scikit-learn: `mending`, and `prepare` with the
modules that it calls.
"""
