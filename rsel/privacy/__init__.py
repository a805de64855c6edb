"""Keep one customer's details out of the replies that other customers see."""

from rsel.privacy.keys import reply_key
from rsel.privacy.live import Live
from rsel.privacy.redactor import Redactor
from rsel.privacy.specifics import Support, find_specifics, specific_key

__all__ = ["Live", "Redactor", "Support", "find_specifics", "reply_key", "specific_key"]
