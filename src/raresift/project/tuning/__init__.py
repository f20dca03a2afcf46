"""Changing settings, weights and the policy."""
