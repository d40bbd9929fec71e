"""Runs the same ExternalSecrets through External Secrets Operator and kvsync."""
