"""The mapping from the names that users type to implementations."""

from dnnate_core.errors import InputError


class Registry[T](dict[str, T]):
    """A dictionary that raises `InputError` for an unknown name. `kind` names the entries in that message."""

    def __init__(self, kind: str, entries: dict[str, T]) -> None:
        super().__init__(entries)
        self.kind = kind

    def __missing__(self, name: str) -> T:
        raise InputError(f"{self.kind} must be one of {', '.join(self)}, not {repr(name)[:60]}.")
