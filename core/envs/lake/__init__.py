"""The slippery lakes of CISR."""
