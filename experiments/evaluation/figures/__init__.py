"""Each module is an experiment that draws a figure. experiment.py describes their interface."""
