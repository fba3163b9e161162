"""Block types that an administrator installs, and the switches of all types. docs/plugins.md states the rules."""
