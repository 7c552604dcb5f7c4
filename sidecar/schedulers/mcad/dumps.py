"""The pattern of the Go values that MCAD dumps into its lines."""

# Each starts with a literal character. Only then does the search step quickly over the text between them.
_OPENERS = (
    r"Status(?: ?= ?|: )&?\{",
    r"status(?: ?= ?|: )&?\{",
    r"\{(?<=\w=\{)(?<![Ee]rr=\{)(?<![Ee]rror=\{)",
    r"&(?<![Ee]rr=&)(?<![Ee]rror=&)\{",
    r"map\[string\]interface \{\}\{",
    r"\[\](?:interface \{\}|byte|uint8)\{",
    r"&v1\w{0,8}\.AppWrapper\w{0,32}\{",
    r"v1\w{0,8}\.AppWrapper\w{0,32}\{",
)
_BYTES = r"\[\d{1,3}(?: \d{1,3}){15}[\d ]*+\]?"
# A format with one argument too many prints the whole object, and then the quota manager's message.
_MESSAGE = r"%!\(EXTRA string="
_GARBLED = rf"activeQ=%!t\((?s:.*(?={_MESSAGE})|.*)"


def _rest_of_braces(depth: int) -> str:
    """Closing braces are optional, so this cannot fail and start over, even on a truncated line."""
    inner = rf"|\{{{_rest_of_braces(depth - 1)}" if depth else ""
    return rf"(?:[ -z]++{inner}|[^{{}}])*+\}}?"  # A plain range is quicker to read.


# After an opening brace comes the rest of that value, unless the brace only ends a garbled one.
DUMP = rf"(?:{'|'.join([*_OPENERS, _BYTES, _GARBLED])})(?:(?<=\{{)(?!{_MESSAGE}){_rest_of_braces(32)}|)"
