"""Bytes to a `Graph` and back. Reading is four steps: decoding, framing, documents, dialects."""
