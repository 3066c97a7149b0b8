"""Conditional effects: a second-stage regression of the doubly robust scores, and its validation."""
