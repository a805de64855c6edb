"""What the user can say about a file that its content does not settle."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """How to read input files. The defaults recognise everything from the content."""

    skip_bad: bool = False
