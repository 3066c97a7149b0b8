"""The widgets and components of the pages."""
