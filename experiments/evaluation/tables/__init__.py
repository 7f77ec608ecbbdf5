"""Each module is an experiment that makes a table. experiment.py describes their interface."""
