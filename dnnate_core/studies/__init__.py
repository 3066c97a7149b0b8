"""`simulate` and `solve_sample_size`, and their results."""
