#!/usr/bin/env python
"""Django's commands, and CrowdHub's own, from a checkout."""

from crowdhub.cli import manage

if __name__ == "__main__":
    manage()
