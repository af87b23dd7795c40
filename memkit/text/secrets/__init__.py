"""Recognising text that is likely to be a credential. Start reading at `detection`."""

from memkit.text.secrets.detection import secrets_in

__all__ = ["secrets_in"]
