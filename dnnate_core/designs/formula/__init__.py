"""Designs that users write as formulas, in the editor or in a TOML file."""
