"""The steps of `afterword setup`, and taking them back."""
