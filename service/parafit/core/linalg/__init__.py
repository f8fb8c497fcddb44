"""Covariances and triangular factors."""
