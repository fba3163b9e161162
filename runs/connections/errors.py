"""Why a request brought no reply. No message holds a secret."""


class Unanswered(Exception):
    """The server may or may not have acted, so do not repeat what must happen only once."""


class NotSent(Unanswered):
    """The request never left this machine, so it is safe to repeat."""


class NotAllowed(NotSent):
    """Trying again will not help until somebody changes the connection."""
