"""The helper package behind the kneelab course. Not a medical device."""


class KneelabError(Exception):
    """A problem that the user can fix. The message names the cause and the next step."""
