import hashlib


def hash_token(token: str) -> str:
    # A token has 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()
