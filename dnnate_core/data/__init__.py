"""Reading, checking and encoding a user's table."""
