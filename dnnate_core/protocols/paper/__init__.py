"""The protocol of the authors' program: raw data, one split for early stopping, and a score on all rows."""
