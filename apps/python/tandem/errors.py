"""The exceptions. Arguments that do not fit a kernel raise Python's own."""


class Error(Exception):
    """Something that Tandem could not do. `diagnostics` is all that it said."""

    def __init__(self, diagnostics: str) -> None:
        super().__init__(diagnostics.rstrip("\n"))
        self.diagnostics = diagnostics

    def _render_traceback_(self) -> list[str]:
        # For IPython: the place that matters is in the diagnostics, not in this package.
        return str(self).splitlines()


class CellError(Error):
    """Code did not compile, or failed as it ran. The interpreter can go on.

    `exit_status` is what `main` returned or `exit` was given, if that was the failure.
    """

    def __init__(self, diagnostics: str, exit_status: int | None = None) -> None:
        super().__init__(diagnostics)
        self.exit_status = exit_status


class FatalError(Error):
    """The interpreter cannot go on, most often because a fault has cost this process its GPU."""
