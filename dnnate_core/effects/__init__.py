"""Effects in a fitted table: overall, and within groups of rows."""
