"""One reading layer for every command: logs, candidate lists and contexts."""

from rsel.data.contexts import parse_context, parse_conversation, read_contexts
from rsel.data.options import ReadOptions
from rsel.data.read import read_conversations, read_lists, read_records
from rsel.data.report import ReadReport

__all__ = [
    "ReadOptions",
    "ReadReport",
    "parse_context",
    "parse_conversation",
    "read_contexts",
    "read_conversations",
    "read_lists",
    "read_records",
]
