from apps.sessions.models import Author


def make_turn(session, message="", answer="", **fields):
    """Stores a turn that never ran, with its messages."""
    turn = session.turns.create(**{"number": 1, "status": "completed"} | fields)
    for position, (author, text) in enumerate({Author.VISITOR: message, Author.BOT: answer}.items()):
        if text:
            session.messages.create(turn=turn, position=position, author=author, text=text)
    return turn
