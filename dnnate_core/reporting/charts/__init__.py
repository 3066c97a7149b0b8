"""Altair charts of tidy frames. Field names are fixed, since a dot or a bracket in one gives a blank chart."""
