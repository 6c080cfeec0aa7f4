"""A provider for the reviewer or the supervisor: any OpenAI-compatible endpoint."""

import os
from typing import NamedTuple

from ccl.errors import CclError

# Exit statuses that the loop understands, beside CclError's 2 for a set-up that needs the user.
REJECTED, TRY_AGAIN = 65, 75


class Reply(NamedTuple):
    """The model's text and its cost, if that can be known. With a `status` other than 0, the text says what failed."""

    text: str
    cost_usd: float | None = None
    status: int = 0


def request_completion(
    prompt: str, url: str, model: str, key_variable: str | None, prices: tuple[float, float] | None
) -> Reply:
    """Ask once. `prices` are dollars for a million tokens in and out. Trying again is the loop's job."""
    try:
        import openai
    except ImportError:
        raise CclError("This needs the openai package. Install ccl with its extra, `[openai]`.") from None
    # A key is sent only where the user named it: OPENAI_API_KEY must not reach another maker's endpoint.
    key = os.environ.get(key_variable, "") if key_variable else "none"
    if not key:
        raise CclError(f"{key_variable} is not set. It should hold the key for {url}.")
    try:
        completion = openai.OpenAI(base_url=url, api_key=key, max_retries=0).chat.completions.create(
            model=model, messages=[{"role": "user", "content": prompt}], response_format={"type": "json_object"}
        )
    except openai.APIConnectionError as error:
        return Reply(f"{url}: {error.message}", status=TRY_AGAIN)
    except openai.APIStatusError as error:
        text = f"{url}: {error.message[:1000].replace(key, '...') if key_variable else error.message[:1000]}"
        if error.status_code in (401, 402, 403, 404) or error.code == "insufficient_quota":
            raise CclError(text) from None
        return Reply(text, status=REJECTED if error.status_code in (400, 413, 422) else TRY_AGAIN)
    if isinstance(completion, str):
        raise CclError(f"{url} does not answer as an OpenAI-compatible API. Its address often ends in /v1.")
    if not completion.choices:  # some gateways report an upstream error with status 200
        return Reply(f"{url} gave no answer: {completion.model_dump_json()[:1000]}", status=TRY_AGAIN)
    usage = completion.usage
    cost = (usage.prompt_tokens * prices[0] + usage.completion_tokens * prices[1]) / 1e6 if usage and prices else None
    return Reply(completion.choices[0].message.content or "", cost)
