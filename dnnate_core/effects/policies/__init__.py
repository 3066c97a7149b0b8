"""Rules that decide whom to treat, and their values."""
