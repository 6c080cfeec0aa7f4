"""Drives runs: the policy, the steps that `loop.sh` asks for, limits, and the scheduler."""
