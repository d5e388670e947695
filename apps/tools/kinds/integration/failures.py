"""Judges a reply by its provider's own way of reporting errors."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.utils.http import parse_http_date_safe

from apps.core.outbound import Response
from apps.tools.calling.result_paths import search_path
from apps.tools.calling.results import Result
from apps.tools.definitions.entries import Block
from apps.tools.kinds.http import MAYBE_DONE

# No provider asks for a wait of thirty years, so a larger number is a moment in time.
EPOCH_THRESHOLD = 10**9


class Rule(Block, omit_defaults=True):
    """`when` and `wait` are JMESPath over the reply's `status`, `headers` (in lower case) and `body`."""

    when: str
    message: str
    # Gives seconds, a Unix time or an HTTP date.
    wait: str = ""
    # A write that meets this may still have happened.
    undecided: bool = False


class Errors(Block, omit_defaults=True):
    # JMESPath to the provider's own words.
    detail: str = ""
    # The first that matches makes the call a failure, whatever its status.
    rules: tuple[Rule, ...] = ()

    @property
    def expressions(self) -> list[str]:
        return [text for text in (self.detail, *(text for r in self.rules for text in (r.when, r.wait))) if text]


RATE_LIMITED = Rule("status == `429`", "The service's rate limit was reached.", 'headers."retry-after"')


def judge_reply(errors: Errors, response: Response, result: Result, *, is_write: bool) -> Result:
    headers = {name.lower(): value for name, value in response.headers.items()}
    reply = {"status": response.status, "headers": headers, "body": result.value}
    if rule := next((rule for rule in (*errors.rules, RATE_LIMITED) if _search(rule.when, reply)), None):
        is_unknown = result.outcome == "unknown" or (rule.undecided and is_write)
        advice = f" {MAYBE_DONE}" if is_unknown else _advise(_search(rule.wait, reply))
        result = replace(result, outcome="unknown" if is_unknown else "failed", error=rule.message + advice, value=None)
    if not result.ok and (detail := _search(errors.detail, reply)):
        # In `value`, which is cut to fit only after secrets have been taken out of it.
        return replace(result, value={"error": detail})
    return result


def _search(expression: str, reply: dict[str, Any]) -> Any:
    """A reply of another shape, such as a gateway's error page, matches nothing."""
    with suppress(ValueError):
        return search_path(expression, reply) if expression else None
    return None


def _advise(wait: Any) -> str:
    text = str(wait).strip()
    number = int(text[:12]) if text.isdecimal() else parse_http_date_safe(text)
    if number is None:
        return ""
    seconds = max(round(number - time.time()) if number > EPOCH_THRESHOLD else number, 1)
    return f" Try again in {seconds:,} second{'s' * (seconds > 1)}."
