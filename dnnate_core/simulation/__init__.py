"""Monte Carlo studies: cells, replications, performance measures, the runner and the store."""
