"""Blocks that steer a run: delay, approval and sub-workflow."""
