"""From a prepared table to an effect that can be defended, or to a refusal that says why not."""
