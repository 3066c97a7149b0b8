"""Data-generating processes, the samples drawn from them, and their true effects."""
