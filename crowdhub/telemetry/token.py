from workflows.errors import Refusal

SHORTEST_TOKEN = 32


def checked_token(token: str) -> str:
    """Long, since guesses at it are not counted."""
    if 0 < len(token := token.strip()) < SHORTEST_TOKEN:
        raise Refusal(f"CROWDHUB_METRICS_TOKEN needs at least {SHORTEST_TOKEN} random characters: openssl rand -hex 32")
    return token
