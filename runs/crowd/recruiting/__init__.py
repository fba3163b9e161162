"""What all platforms share: publishing, arrivals, credit, and background work."""
