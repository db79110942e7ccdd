"""Gets more requests past the first checks, so that their other fields are tried too."""

import zlib

import schemathesis


@schemathesis.hook
def before_call(context, case, kwargs):
    digest = zlib.crc32(repr(case.body).encode(errors="replace"))
    # Random messages are seldom a legal transcript.
    if isinstance(case.body, dict) and "messages" in case.body and digest % 2:
        case.body["messages"] = [{"role": "user", "content": "Hello"}]
    # One key with many bodies would be one run and many refusals.
    if case.headers and "Idempotency-Key" in case.headers and digest % 8:
        case.headers["Idempotency-Key"] = str(digest)
