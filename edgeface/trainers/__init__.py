"""Trainers: pure functions from labelled features to a projection."""
