"""The Learn page's lessons. Each state of one is an ordinary cell, whose results determine the takeaway."""
