"""Why a message was rejected, for someone who has not seen its format."""

import re

from basketwatch.alerts.wording import sentence

_PLAIN = [
    (r"JSON is malformed|not JSON|not UTF-8", "the message is garbled, and could not be read"),
    (r"missing required field `(.+?)`", "the message has no “{}”"),
    (r"unknown field `(.+?)`", "the message has a field “{}” that is not expected"),
    (r"RFC ?3339|datetime|expected a time", "the message's time could not be read"),
    (r"decimal string|expected a number", "an amount or quantity is not a number"),
    (
        r"^(?:Expected|Invalid) .* at `\$.*?(\w+)\W*`",
        "the message's “{}” has a wrong kind of value",
    ),
    (r"^(?:Expected|Invalid) |`type` must be|must be a JSON", "the message is of an unknown kind"),
    (r"neither `item` nor `epc`", "a line of the receipt names no product"),
]


def plain(reason: str) -> str:
    """Put a decoder's reason in plain words. The engine's own reasons are plain already.

    >>> plain("Object missing required field `store`")
    'The message has no “store”.'
    >>> plain("Expected `str`, got `int` - at `$.lines[0].item`")
    "The message's “item” has a wrong kind of value."
    >>> plain("a new store would pass the limit of 10,000")
    'A new store would pass the limit of 10,000.'
    """
    for pattern, words in _PLAIN:
        if match := re.search(pattern, reason):
            return sentence(words.format(*match.groups()))
    return sentence(reason)
