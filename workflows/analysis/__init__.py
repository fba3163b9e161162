"""The tables, charts and images of results. Blocks import these only when they run, because most load NumPy."""
