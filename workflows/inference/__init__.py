"""Statistics on crowd answers, in plain NumPy."""
