"""Shows by simulation that intervals and tests mean what they say. `make calibrate` runs it all.

A module here that has an `EFFECT` is found automatically. `simulation.Subject` says what it holds.
"""
