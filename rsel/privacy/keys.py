"""When two replies are the same reply."""

import re
import unicodedata


def reply_key(text: str) -> str:
    """Equal for replies that differ only in case, spacing or punctuation."""
    text = unicodedata.normalize("NFKC", text).casefold()
    return "".join(re.findall(r"\{\w+\}|\d+(?:\.\d+)+|\w+", text) or text.split())
