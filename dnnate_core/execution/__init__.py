"""Execution of jobs in other processes: local workers and Dask clusters."""
