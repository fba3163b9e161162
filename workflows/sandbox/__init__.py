"""Runs users' Python and JavaScript in other processes, with no files, network or environment."""
