"""Connections to outside services, and the one HTTP client that reaches them."""
