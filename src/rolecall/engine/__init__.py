"""Runs a study of one decision, in three steps that know nothing of each other.

A `design` makes the conversations, one of the `subjects` answers each, and one of the `readers`
turns the answer into a value. `queries` joins the three. A `spec` is a design as a user writes it.
"""
