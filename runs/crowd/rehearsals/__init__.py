"""Crowds that cost nothing: simulated, replayed, or recorded in a bundle."""
