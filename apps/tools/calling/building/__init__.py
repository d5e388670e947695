"""Turns a command and its checked arguments into the request to send."""

from apps.tools.calling.building.request import Proof, build_request

__all__ = ["Proof", "build_request"]
