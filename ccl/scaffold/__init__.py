"""Puts ccl into a repository, upgrades it and takes it out again."""
