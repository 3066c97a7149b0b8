"""The error for a table that was read, but cannot support the requested estimate."""

from dnnate_core.findings import FindingsError


class RefusalError(FindingsError):
    """No estimate is given. Each of the `findings` has a code, the columns concerned, and remedies."""

    @property
    def estimands(self) -> tuple[str, ...]:
        """The names of the estimands that the table does support."""
        return tuple(remedy.options["estimand"] for remedy in self.remedies if "estimand" in remedy.options)

    @property
    def covariates(self) -> tuple[str, ...]:
        """The covariates to leave out."""
        return tuple(dict.fromkeys(name for remedy in self.remedies for name in remedy.options.get("exclude", ())))
