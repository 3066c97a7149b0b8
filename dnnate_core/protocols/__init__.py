"""Estimation protocols: a sample and random streams in, an estimate with its interval out."""
