"""Has the model say what a message asks for: nothing, or questions and requests, each in plain English.

Shown functions, a small model picks the same one for "cancel it" and for "what if I cancelled it?".
"""

import re
from dataclasses import dataclass

from apps.inference.asking.questions import EARLIER, complete
from apps.inference.routing.round import Round
from apps.inference.routing.staged.intents import list_waiting
from apps.inference.routing.staged.verbs import is_order
from apps.inference.text import first_sentence

MAX_WISHES = 4
MAX_TOKENS = 100
# Where the message is in English and has one part, the start of the sentence tells all that is new.
SHORT_TOKENS = 14
MESSAGE_CHARACTERS = 1200
QUOTED_CHARACTERS = 200
SHORT_WORDS = 18
JOINS = re.compile(
    r"[;&\n\u3001\uff0c]|[.?!\u3002]\s*(?:[^\W\d]+\W+){2}|\s(?:and|also|plus|then|both|each|or|y|e|et|und|en|i)\s"
)
LINE = re.compile(r"^(Question|Request):(.*)$", re.MULTILINE)
REPLIES = re.compile(r"(?i)\b(?:would you like|do you (?:want|wish)) to ([^?]+)")
HOLDS_BACK = re.compile(r"(?:keep|leave it|do not|don't|never)\b", re.IGNORECASE)
ASKS = re.compile(
    r"(?i)(?:wh(?:at|ats|y|ich|en|ere|o|om|ose|ether)|how|if|is|are|do|does|did|ha[sv]e?|find|show|tell|explain|"
    r"list|get (?:the|my)|check(?! in\b| (?:me|us) )|provide|inform|look up|let me know)\b"
)
BEGS = re.compile(
    r"(?i)(?:^|[,.] )(?:can|could|would|will) (?:you|u|it|that|they)(?: please| pls)? "
    r"(?!(?:please )?(?:tell|show|check|give|let|find|explain|look|list|confirm|see|try|cost|be possible|"
    r"help(?! (?:me|us) (?:to )?(?!to\b|with|find|understand|check|see|figure|choose|look|out|track|locate)\w)))|"
    r"(?:^|[,.] )(?:can|could) (?:i|we) (?!see|know|check)[^.?]*\binstead\b"
)
SUPPOSES = re.compile(
    r"(?i)\b(?:if|suppos\w+|hypothetical\w*|wonder\w*|yet|(?:just|only) (?:ask|check)ing|how (?:do|can|to))\b"
)
FORBIDS = re.compile(
    r"(?i)\b(?:(?:don.?t|do not) (?:actually |really )?(?:do (?:it|that|anything)|\w+ (?:it|that|anything) yet)|"
    r"(?:just|only) (?:asking|curious|checking (?:if|whether))|hypothetical\w*)\b"
)
# Inside a clause, these are ordinary words: "I am not sure which plan is right for us".
INTERJECTIONS = (
    r"(?:morning|afternoon|evening|night|later|ok(?:ay)?|(?:al)?right|yes|yeah|yep|sure|no|nope|nah|not now|got it|"
    r"i see|good|great|fine|nice|cool|perfect|awesome|super|lovely|brilliant|excellent|sorry|hm+|oh|wow|(?:ha)+)"
)
COURTESIES = re.compile(
    r"(?i)^\W*$|\b(?:hi|hello|hey|thank\w*|thx|ty|cheers|appreciate\w*|(?:good)?bye|never ?mind|forget it|"
    r"(?:leave|keep) it|don.?t bother|no need|"
    rf"that.?s (?:all|it))\b|(?:^|[,.;!] ?){INTERJECTIONS}\b|\b{INTERJECTIONS}(?: \w+)?(?:[,.;!]|\W*$)"
)
# After a question of the bot's, a small model finds a request even in these.
PARTING = re.compile(
    r"(?i)(?:(?:(?:no|ok|okay|great|perfect|lovely)[,.!]? )?(?:many )?"
    r"(?:thanks|thank you|thx|cheers)(?: a lot| (?:so|very) much)?[\s,.!]*|"
    r"(?:(?:good)?bye|that.?s all)[\s,.!]*){1,3}"
)
GRAMMAR = """root ::= "Nothing." | wish ("\\n" wish){{0,{more}}}
wish ::= "Question:" {question} | "Request:" words
words ::= " " [^\\n]+"""
ONE_REQUEST = r'root ::= "Request: " [^\n]+'


@dataclass(frozen=True, slots=True)
class Wish:
    is_request: bool
    # Empty for a lone question that is English already.
    text: str


def read_wishes(round_: Round, language: str) -> list[Wish]:
    conversation = round_.conversation
    message = conversation.current.message[:MESSAGE_CHARACTERS]
    if PARTING.fullmatch(message):
        return []
    is_single = not has_several_parts(message)
    grammar = GRAMMAR.format(
        more=0 if is_single else MAX_WISHES - 1, question="" if is_single and language == "en" else "words"
    )
    if is_single and language == "en" and begs(message) and not SUPPOSES.search(message):
        grammar = ONE_REQUEST
    asked = [exchange for exchange, _ in list_waiting(conversation)[:1]]
    exchanges = [*asked, *(each for each in conversation.history[-1:] if each not in asked)]
    earlier = "".join(
        f"User: {each.message[:QUOTED_CHARACTERS]}\nBot: {each.answer[-QUOTED_CHARACTERS:] or '...'}\n"
        for each in exchanges
    )
    job = first_sentence(conversation.instructions, QUOTED_CHARACTERS)
    text = f"{job and f'The bot: {job}'}\n{EARLIER}\nNew message: {message}".lstrip("\n")
    lines = LINE.findall(
        complete(
            round_,
            "wishes",
            text,
            earlier=earlier,
            grammar=grammar,
            max_tokens=SHORT_TOKENS if is_single and language == "en" else MAX_TOKENS,
        )
    )
    wishes = (Wish(_is_request(label, words.strip(), message), words.strip()) for label, words in lines)
    # The model has replied to a request, as the bot would.
    wishes = (Wish(True, found[1]) if (found := REPLIES.search(each.text)) else each for each in wishes)
    kept = [each for wish in wishes for each in _split(wish) if not HOLDS_BACK.match(each.text)]
    return [Wish(False, kept[0].text)] if len(kept) == 1 and FORBIDS.search(message) else kept


def _split(wish: Wish) -> list[Wish]:
    """The model often runs two requests together."""
    first, _, second = wish.text.partition(" and ")
    return [Wish(True, first), Wish(True, second)] if wish.is_request and is_order(second) else [wish]


def _is_request(label: str, text: str, message: str) -> bool:
    """The sentence is surer than its label, which any question mark in the message can sway."""
    if BEGS.search(text or message) and not SUPPOSES.search(text or message):
        return True
    return not (text.endswith("?") or ASKS.match(text)) if text else label == "Request"


def begs(message: str) -> bool:
    """Whether an English question is a polite request."""
    return bool(BEGS.search(re.sub(r"(?i)^(?:also|and|so|ok)\b,? ", "", message)))


def has_several_parts(message: str) -> bool:
    """Whether it could ask for more than one thing."""
    return bool(JOINS.search(message.strip())) or len(message.split()) > SHORT_WORDS


def may_only_ask(message: str) -> bool:
    """Whether an English message has any sign of a question or a supposition. Many have no question mark."""
    sentences = re.split(r"[.,;:!] +| and | but ", message.strip())
    return (
        is_question(message)
        or bool(SUPPOSES.search(message) or FORBIDS.search(message))
        or any(map(ASKS.match, sentences))
    )


def is_question(message: str) -> bool:
    return bool(re.search("[?\uff1f\u061f]", message))


def is_courtesy(message: str) -> bool:
    """Whether an English message has a word of greeting, thanks, assent or refusal, or no word at all."""
    return bool(COURTESIES.search(message))
