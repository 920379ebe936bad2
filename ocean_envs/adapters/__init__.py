"""Thin views of a batch for Gymnasium, PettingZoo and Stable-Baselines3."""
