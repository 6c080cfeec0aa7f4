"""Judges a commit: the gates, the test inventory, the original tests and coverage. No agent's word counts here."""
