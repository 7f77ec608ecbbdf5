"""The experiments: what to run, and how to turn the results into CSV files and figures."""
