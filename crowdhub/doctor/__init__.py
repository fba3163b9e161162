"""`crowdhub doctor`: checks of an installation, which change nothing."""
