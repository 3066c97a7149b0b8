"""The published tables of Farrell, Liang and Misra (2021), and the comparison with them."""
