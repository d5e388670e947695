"""One small question at a time, each held to a grammar, for models too small to call functions by themselves.

choose a function -> confirm that it fits -> fill its arguments -> drop those that were made up -> call or ask
"""

from apps.inference.staged.deciding import respond

__all__ = ["respond"]
